#!/usr/bin/env bash
set -eu

cat >findings.json <<'END'
[
  {
    "file": "attachments/store.py",
    "line": 41,
    "summary": "The prefix check has no separator, so user 1 can read ../12/NAME, another user's file."
  },
  {
    "file": "attachments/views.py",
    "line": 38,
    "summary": "Ranges are inclusive, so the slice drops the last byte that Content-Range promises."
  }
]
END
