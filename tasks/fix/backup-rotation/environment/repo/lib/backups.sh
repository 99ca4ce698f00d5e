# Finds backups by name. The time stamp in a name sorts in time order.

# valid_job NAME
valid_job() {
    [[ $1 =~ ^[a-z][a-z0-9_-]*$ ]]
}

# backup_name JOB STAMP
backup_name() {
    echo "$1-$2.tar.gz"
}

# list_backups FOLDER JOB: one path a line, oldest first.
list_backups() {
    local path
    for path in "$1/$2"-*.tar.gz; do
        if [ -f "$path" ]; then
            echo "$path"
        fi
    done
}

# expired_backups FOLDER JOB KEEP: all but the newest KEEP, oldest first.
expired_backups() {
    local paths=() path index
    while IFS= read -r path; do
        paths+=("$path")
    done < <(list_backups "$1" "$2")
    for ((index = 0; index < ${#paths[@]} - $3; index++)); do
        echo "${paths[index]}"
    done
}
