"""Copies Claude Code logs with fresh ids, until they reach a size.

Usage: copy_logs.py SOURCE DESTINATION MEGABYTES
"""

import re
import sys
from pathlib import Path

# The first four characters of a session, line, message, request or call id.
ID = re.compile(
    rb'(?:(?<="msg_)|(?<="req_)|(?<="toolu_))\w{4}(?=\w{12})'
    rb'|(?<=")[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-)'
)


def main() -> None:
    source, destination, megabytes = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    logs = {path: ID.split(path.read_bytes()) for path in sorted(source.rglob("*.jsonl"))}
    copy = written = 0
    while written < megabytes * 1_000_000:
        for path, pieces in logs.items():
            target = destination / f"copy-{copy}" / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            written += target.write_bytes((b"%04x" % copy).join(pieces))
        copy += 1
    print(round(written / 1_000_000))


if __name__ == "__main__":
    main()
