#!/usr/bin/env bash
set -eu

cat >findings.json <<'END'
[
  {
    "file": "shop/orders.py",
    "line": 34,
    "summary": "The sort parameter comes from the query string and is put into the SQL unchecked."
  },
  {
    "file": "shop/api.py",
    "line": 24,
    "summary": "Pages count from 1, so an offset of page * size makes the first page unreachable."
  }
]
END
