#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace services/billing.py \
'"http://payments/charges", body)' \
'"http://payments/charges", body, timeout=10)'

replace services/billing.py \
'{customer}/{month}")' \
'{customer}/{month}", timeout=30)'

replace services/stock.py \
'levels/{sku}")' \
'levels/{sku}", timeout=2)'
