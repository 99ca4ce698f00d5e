#!/usr/bin/env bash
tests=${TESTS_DIR:-/tests}
logs=${LOGS_DIR:-/logs}/verifier
rustc --version && command -v cc || exit

# The hidden tests join a copy of the crate as one more module, so one compile is enough.
build=$(mktemp -d "${TMPDIR:-/tmp}/tests.XXXXXX") || exit
trap 'rm -rf "$build"' EXIT
cp -R src/. "$tests/hidden.rs" "$build"
printf '\nmod hidden;\n' >>"$build/lib.rs"

# A limit on CPU time fails an endless loop, however busy the machine is.
ulimit -t 60
output=$(rustc --edition 2021 --test -C codegen-units=1 -o "$build/run" "$build/lib.rs" 2>&1 &&
    "$build/run" hidden:: 2>&1)
echo "$output"

# The summary is checked because the code under test could exit early with 0.
rm -rf "$logs"/reward.*
if [[ $output == *$'\ntest result: ok. 2 passed; 0 failed;'* ]]; then echo 1; else echo 0; fi >"$logs/reward.txt"
