#!/usr/bin/env bash
tests=${TESTS_DIR:-/tests}
logs=${LOGS_DIR:-/logs}/verifier

# A limit on CPU time fails an endless loop, however busy the machine is.
ulimit -t 60
output=$(bash tests/run.sh 2>&1 && bash "$tests/hidden.sh" 2>&1)
echo "$output"

# The last line is checked because the code under test could exit early with 0.
rm -rf "$logs"/reward.*
if [[ $output == *$'\nall passed' ]]; then echo 1; else echo 0; fi >"$logs/reward.txt"
