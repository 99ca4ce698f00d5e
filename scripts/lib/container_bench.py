"""Times one Harbor task in podman, with us and with Harbor, two trials at a time.

Usage: container_bench.py FOLDER TRIALS

Our agent makes five shell calls through the gateway. Harbor's oracle runs the same five commands
in one call and has no model, which favours Harbor. Memory is the largest single process's.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from harbor_fixtures import IMAGE, harbor_rewards, harbor_run, harbor_task
from sweep_fixtures import PLAYBACK, experiment, rows

COMMANDS = ["ls", "echo one >notes", "cat notes", "wc -l notes", "touch answer"]


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return time.monotonic() - started, usage.ru_maxrss / 1024


def main(folder: Path, trials: int) -> None:
    config = {"task.toml": f'[environment]\ndocker_image = "{IMAGE}"\nworkdir = "/tmp"\n'}
    harbor_task(folder / "suite/five", COMMANDS, "[ -e answer ]", config)
    (folder / "suite/five/environment").mkdir()
    keys = [PLAYBACK, 'sandbox = "podman"', f"repeats = {trials}", "[variants.base]"]
    ours = measure([*experiment(folder, *keys), "--jobs", "2"])
    options = ["-a", "oracle", "-k", str(trials), "-n", "2"]
    harbor = measure(harbor_run(folder / "suite", folder / "jobs", *options))

    passed = [row["outcome"] for row in rows(folder / "out")].count("passed")
    rewarded = harbor_rewards(folder / "jobs").count(("five", 1))
    if (passed, rewarded) != (trials, trials):
        raise SystemExit(
            f"FAILED: of {trials} trials, {passed} of ours and {rewarded} of Harbor's passed"
        )
    print("| Job | Poundwise | Harbor | Ratio |\n|---|---|---|---|")
    cells = " | ".join(
        f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in (ours, harbor)
    )
    print(
        f"| {trials} trials of five shell calls in podman | {cells} | {harbor[0] / ours[0]:.1f}× |"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
