#!/usr/bin/env bash
. tests/lib.sh

is "a placeholder is filled" "Hola, Ada" "$(bin/translate es account.greeting name=Ada)"
bin/translate es no.such.key
is "an unknown key fails" 1 $?

finish
