# bump VERSION CHANGE: prints the next version.
bump() {
    local pattern='^(v?)(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)$'
    if [[ ! $1 =~ $pattern ]]; then
        echo "not a version: $1" >&2
        return 2
    fi
    local prefix=${BASH_REMATCH[1]} major=${BASH_REMATCH[2]}
    local minor=${BASH_REMATCH[3]} patch=${BASH_REMATCH[4]} change=$2
    if [ "$change" = major ] && [ "$major" = 0 ]; then
        change=minor
    fi
    case $change in
    major) major=$((major + 1)) ;;
    minor) minor=$((minor + 1)) ;;
    patch) patch=$((patch + 1)) ;;
    esac
    echo "$prefix$major.$minor.$patch"
}
