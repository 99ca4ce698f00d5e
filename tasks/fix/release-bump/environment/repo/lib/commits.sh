# Sorts commit subjects by the size of their change.

CHANGES=(none patch minor major)

# rank_of SUBJECT: sets rank to an index into CHANGES.
rank_of() {
    local pattern='^([a-z]+)(!?)(\([^)]*\))?: '
    rank=0
    [[ $1 =~ $pattern ]] || return 0
    if [ -n "${BASH_REMATCH[2]}" ]; then
        rank=3
        return
    fi
    case ${BASH_REMATCH[1]} in
    feat) rank=2 ;;
    fix | perf) rank=1 ;;
    esac
}

# largest_change: reads subjects, and sets change.
largest_change() {
    local subject rank largest=0
    while IFS= read -r subject || [ -n "$subject" ]; do
        rank_of "$subject"
        if [ "$rank" -gt "$largest" ]; then
            largest=$rank
        fi
    done
    change=${CHANGES[largest]}
}
