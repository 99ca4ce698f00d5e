# lookup LOCALE KEY: sets text, or fails if the locale lacks the key.
lookup() {
    local line
    while IFS= read -r line; do
        if [ "${line%%=*}" = "$2" ]; then
            text=${line#*=}
            return 0
        fi
    done <"locales/$1.txt"
    return 1
}

# each_message COMMAND: calls COMMAND LOCALE KEY ENGLISH for every translation that should exist.
each_message() {
    local file locale line problems=0
    for file in locales/*.txt; do
        locale=${file#locales/}
        locale=${locale%.txt}
        [ "$locale" != en ] || continue
        echo "Checking $file"
        while IFS= read -r line; do
            "$1" "$locale" "${line%%=*}" "${line#*=}" || problems=$((problems + 1))
        done <locales/en.txt
    done
    echo "$problems problems"
    [ "$problems" = 0 ]
}
