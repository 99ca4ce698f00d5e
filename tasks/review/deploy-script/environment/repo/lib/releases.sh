# Releases are named by time stamp, so their names sort in time order.

die() {
    echo "deploy: $*" >&2
    exit 1
}

# releases ROOT: every release's stamp, the oldest first.
releases() {
    local path
    for path in "$1"/releases/[0-9]*; do
        if [ -d "$path" ]; then
            echo "${path##*/}"
        fi
    done
}

# activate ROOT STAMP
activate() {
    [ -d "$1/releases/$2" ] || die "no such release: $2"
    ln -sfn "releases/$2" "$1/current"
}

# prune ROOT KEEP: removes all but the newest KEEP releases.
prune() {
    local stamp
    releases "$1" | tail -n "+$(($2 + 1))" | while read -r stamp; do
        rm -rf "${1:?}/releases/${stamp:?}"
    done
}
