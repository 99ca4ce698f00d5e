#!/usr/bin/env bash
. tests/lib.sh
. lib/dotenv.sh

# reads NAME LINE WANTED
reads() {
    printf '%s\n' "$2" >"$scratch/env"
    unset KEY
    dotenv_load "$scratch/env" ""
    is "$1" "$3" "${KEY-unset}"
}

reads "a plain value" 'KEY=one' one
reads "an empty value" 'KEY=' ''
reads "export in front" 'export KEY=one' one
reads "spaces are dropped" '  KEY=  one two  ' 'one two'
reads "a comment line" '# KEY=one' unset
reads "a trailing comment" 'KEY=one # the first' one
reads "double quotes keep spaces" 'KEY=" one "' ' one '
reads "single quotes hold double ones" "KEY='say \"hi\"'" 'say "hi"'
reads "an equals sign in the value" 'KEY=db://host/app?ssl=on' 'db://host/app?ssl=on'
reads "a hash in quotes" 'KEY="pass#word"' 'pass#word'
reads "nothing is expanded" 'KEY=$HOME' '$HOME'
reads "a Windows line end" $'KEY=one\r' one

echo 'KEY=file' >"$scratch/env"
is "the environment wins" outer "$(KEY=outer bin/with-env "$scratch/env" printenv KEY)"
is "unless overridden" file "$(KEY=outer bin/with-env --override "$scratch/env" printenv KEY)"

echo '1KEY=x' >"$scratch/env"
bin/with-env "$scratch/env" true 2>/dev/null
is "a bad name is refused" 2 $?

finish
