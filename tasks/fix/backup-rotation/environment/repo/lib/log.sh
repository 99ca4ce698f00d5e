# Messages go to standard error, so that cron mails them.

info() {
    [ -n "${QUIET:-}" ] || echo "prune: $*" >&2
}

die() {
    echo "prune: $*" >&2
    exit 2
}
