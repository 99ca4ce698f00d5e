# shellcheck shell=bash
# Installs ccusage and sets CCUSAGE to its native binary, so that Node's start-up is not timed.
# Source it after tools.sh.

need_npm ccusage ccusage@20.0.24
CCUSAGE=$(echo "$POUNDWISE_TOOLS"/ccusage/lib/node_modules/ccusage/node_modules/@ccusage/*/bin/ccusage)
chmod +x "$CCUSAGE"
