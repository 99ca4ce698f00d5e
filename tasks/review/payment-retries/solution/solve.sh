#!/usr/bin/env bash
set -eu

cat >findings.json <<'END'
[
  {
    "file": "checkout/payments.py",
    "line": 27,
    "summary": "Every retry makes a new idempotency key, so a charge that timed out is made again."
  },
  {
    "file": "checkout/retry.py",
    "line": 19,
    "summary": "When every attempt fails the loop returns None, and the order is marked paid."
  }
]
END
