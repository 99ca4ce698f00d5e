#!/usr/bin/env bash
. tests/lib.sh
. lib/backups.sh

# fill FOLDER JOB DAY...
fill() {
    local folder=$1 job=$2 day
    shift 2
    mkdir -p "$folder"
    for day; do
        : >"$folder/$job-202603$day-020000.tar.gz"
    done
}

left() {
    (cd "$1" && echo *)
}

is "names hold the stamp" "db-20260301-020000.tar.gz" "$(backup_name db 20260301-020000)"
valid_job db-replica
is "a job name may hold a dash" 0 $?
valid_job ../db
is "a job name is not a path" 1 $?

fill "$scratch/a" web 01 02 03 04 05 06 07 08 09 10 11 12
is "a dry run counts" "5 expired" "$(bin/prune --dry-run "$scratch/a" web)"
is "seven are kept by default" "5 expired" "$(bin/prune "$scratch/a" web)"
is "a second run finds nothing" "0 expired" "$(bin/prune "$scratch/a" web)"
bin/prune --keep 1 "$scratch/a" web
is "the newest is kept" "web-20260312-020000.tar.gz" "$(left "$scratch/a")"
bin/prune --keep 0 "$scratch/a" web
is "keeping none is refused" 2 $?

fill "$scratch/b" db 01 02
fill "$scratch/b" db-replica 01 02
is "another job's backups are not counted" "0 expired" "$(bin/prune --keep 2 "$scratch/b" db)"

finish
