# Reads .env files. Functions leave their result in REPLY, since a subshell a line is slow.

# dotenv_trim TEXT
dotenv_trim() {
    REPLY=${1#"${1%%[![:space:]]*}"}
    REPLY=${REPLY%"${REPLY##*[![:space:]]}"}
}

# dotenv_value TEXT: the value that the text after the equals sign stands for.
dotenv_value() {
    local quote
    dotenv_trim "${1%%#*}"
    quote=${REPLY:0:1}
    if [ "$quote" = '"' ] || [ "$quote" = "'" ]; then
        REPLY=${REPLY:1}
        REPLY=${REPLY%%"$quote"*}
    fi
}

# dotenv_load FILE OVERRIDE
dotenv_load() {
    local _line _name _text _rest _number=0
    if [ ! -r "$1" ]; then
        echo "with-env: can't read $1" >&2
        return 2
    fi
    while IFS= read -r _line; do
        _number=$((_number + 1))
        dotenv_trim "$_line"
        _line=${REPLY#export }
        case $_line in
        '' | '#'*) continue ;;
        esac
        IFS='=' read -r _name _text _rest <<<"$_line"
        if [[ $_line != *=* || ! $_name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]]; then
            echo "with-env: $1:$_number: expected NAME=VALUE" >&2
            return 2
        fi
        if [ -n "$2" ] || [ -z "${!_name+set}" ]; then
            dotenv_value "$_text"
            export "$_name=$REPLY"
        fi
    done <"$1"
}
