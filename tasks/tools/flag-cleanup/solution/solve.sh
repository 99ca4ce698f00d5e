#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace storefront/catalogue.py \
'def matches(product, query, flags):
    name = product.name.casefold()
    if "search_any_order" in flags:
        return all(word in name for word in query.casefold().split())
    return query.casefold().strip() in name' \
'def matches(product, query):
    name = product.name.casefold()
    return all(word in name for word in query.casefold().split())'

replace storefront/catalogue.py \
'if matches(product, query, flags)]' \
'if matches(product, query)]'

python3 -B tools/flags.py <<'END'
{"id": 1, "method": "tools/call", "params": {"name": "open_project", "arguments": {"name": "storefront"}}}
{"id": 2, "method": "tools/call", "params": {"name": "archive_flag", "arguments": {"key": "search_any_order"}}}
END
