#!/usr/bin/env bash
set -eu

cat >findings.json <<'END'
[
  {
    "file": "src/frame.rs",
    "line": 11,
    "summary": "write() may send only part of the message, which corrupts the stream; it needs write_all."
  },
  {
    "file": "src/frame.rs",
    "line": 21,
    "summary": "The length is never checked against MAX_MESSAGE, so a client can force a 4 GiB buffer."
  }
]
END
