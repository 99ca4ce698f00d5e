#!/usr/bin/env bash
set -eu

cat >findings.json <<'END'
[
  {
    "file": "bin/deploy",
    "line": 22,
    "summary": "The pipeline's status is tee's, so a release that fails its smoke test goes live."
  },
  {
    "file": "lib/releases.sh",
    "line": 27,
    "summary": "Releases are listed oldest first, so this deletes the newest, the live one included."
  }
]
END
