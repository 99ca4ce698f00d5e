#!/usr/bin/env bash
tests=${TESTS_DIR:-/tests}
logs=${LOGS_DIR:-/logs}/verifier
python3 --version || exit

# A limit on CPU time fails an endless loop, however busy the machine is.
ulimit -t 60
# The workspace comes last on the path, so nothing in it can stand in for the standard library.
run='import sys, unittest; sys.path += [sys.argv.pop(1), "."]; unittest.main(None)'
output=$(python3 -I -S -B -c "$run" "$tests" test_payment_retries 2>&1)
echo "$output"

# The last line is checked because the code under test could exit early with 0.
rm -rf "$logs"/reward.*
if [[ $output == *$'\nOK' ]]; then echo 1; else echo 0; fi >"$logs/reward.txt"
