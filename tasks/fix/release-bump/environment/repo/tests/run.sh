#!/usr/bin/env bash
. tests/lib.sh
. lib/commits.sh

while IFS='|' read -r wanted subject; do
    rank_of "$subject"
    is "'$subject' is $wanted" "$wanted" "${CHANGES[rank]}"
done <<'CASES'
none|Merge branch 'main'
none|docs: explain retries
none|chore(deps): update the lock file
none|feature: not one of our types
none|fix the build
patch|fix: close the socket
patch|fix(parser): allow tabs
patch|perf: cache lookups
patch|fix: it works now!: really
minor|feat: add --json
minor|feat(cli): add --quiet
major|feat!: drop the old format
major|refactor!: rename the package
major|feat(api)!: drop v1
CASES

is "no change keeps the version" 1.4.2 "$(echo 'docs: typo' | bin/next-version 1.4.2)"
is "a fix raises the patch" v1.4.3 "$(echo 'fix: a' | bin/next-version v1.4.2)"
is "a feature resets the patch" 1.5.0 "$(printf 'fix: a\nfeat: b' | bin/next-version 1.4.2)"
bin/next-version 1.4 </dev/null 2>/dev/null
is "a short version is refused" 2 $?

finish
