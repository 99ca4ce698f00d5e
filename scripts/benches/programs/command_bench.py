"""Times the commands that have no peer. Usage: command_bench.py BUNDLED_TASKS."""

import json
import subprocess
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from report_data import START, write_traces
from support import POUNDWISE, write
from sweep_fixtures import FIVE_COMMANDS, PLAYBACK, TWO_ARMS, task
from timing import Command, once, race, row, table

INSTRUCTION = "The size that the library reports is one too small. Raise it by one, and no further."


def sizes(job: str, commands: Sequence[Command], runs: int = 3) -> None:
    row(job, *race(*([POUNDWISE, *command] for command in commands), runs=runs))


def reports() -> None:
    folders = [Path(f"run-{trials}") for trials in (50, 500, 5000)]
    for folder, tasks in zip(folders, (25, 250, 2500), strict=True):
        write_traces(folder / "traces", tasks, variants=2, length=20)
        command = [POUNDWISE, "metrics", "traces", "--format", "csv"]
        write(folder / "trials.csv", subprocess.check_output(command, cwd=folder, text=True))
    for source, part in [("table", "trials.csv"), ("logs", "traces"), ("run folder", "")]:
        commands: list[Command] = [["report", folder / part, "--out", "out"] for folder in folders]
        sizes(f"`report`, 50 to 5,000 trials: {source}", commands)
    row("The largest page", "", "", f"{Path('out/index.html').stat().st_size / 1e6:.1f} MB")
    for job in ("explain", "replay"):
        commands = [[job, folder / "traces", "--out", "out"] for folder in folders]
        sizes(f"`{job} --out`, the same logs", commands)


def with_playback(script: Path, *command: str | Path) -> Command:
    """A command that calls a model, with playback behind a gateway as its server."""
    line = '"$@" --budget-usd 999 --base-url "$ANTHROPIC_BASE_URL" --api-key-env ANTHROPIC_API_KEY'
    provider: Command = ["gateway", "--playback", script, "--out", "provider"]
    return [*provider, "--", "sh", "-c", line, "sh", POUNDWISE, *command]


def nights(demo: Path) -> None:
    """Each night is a copy of the demo's folder, with a date and an id of its own."""
    manifest, rows = json.loads((demo / "run.json").read_text()), (demo / "trials.csv").read_text()
    folders = {count: Path(f"nights-{count}") for count in (3, 30, 300)}
    for count, folder in folders.items():
        for night in range(count):
            own = {"id": f"night-{night}", "started": (START + timedelta(night)).isoformat()}
            write(folder / f"{night}/run.json", json.dumps(manifest | own))
            write(folder / f"{night}/trials.csv", rows.replace(manifest["id"], own["id"]))
    for command in ("trend", "compare", "plan"):
        sizes(f"`{command}`, 3 to 300 nights", [[command, folder] for folder in folders.values()])


def suites() -> None:
    folders = {count: Path(f"suite-{count}") for count in (2, 20, 200)}
    for count, folder in folders.items():
        for number in range(count):
            task(folder / f"suite/t{number}", FIVE_COMMANDS)
        write(folder / "e.toml", f'tasks = ["suite"]\n{PLAYBACK}\n{TWO_ARMS}')
        write(folder / "p.toml", f'task = "suite/t0"\nrepeats = {count}\nexpect.uses = ["shell"]')
    each = folders.values()
    sizes("`tasks list`, 2 to 200 tasks", [["tasks", "list", f] for f in each])
    sizes("`run --dry-run`, the same", [["run", f / "e.toml", "--dry-run"] for f in each])
    checks: list[Command] = [["tasks", "check", f, "--repeats", "1"] for f in each]
    sizes("`tasks check --repeats 1`, the same", checks, runs=1)
    probes: list[Command] = [["probe", f / "e.toml", "--probe", f / "p.toml"] for f in each]
    sizes("`probe`, 2 to 200 repeats of two variants", probes, runs=1)
    for f in each:
        once([POUNDWISE, "run", f / "e.toml", "--out", f / "run"])
    live = ["--variant", "no-line-numbers", "--live", "--precision", "0.001%", "--out", "out"]
    walks = [with_playback(f / "suite/t0", "replay", f / "run", *live) for f in each]
    sizes("`replay --live`, 4 to 400 runs", walks, runs=1)


def mining() -> None:
    git = ["git", "-C", "project", "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", "init", "--quiet", "project"], check=True)
    for size in range(201):
        write(Path("project/lib.sh"), f"size={size}")
        write(Path("project/test_size.sh"), f". ./lib.sh; [ $size = {size} ]")
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "--quiet", "-m", f"Make the size {size}"], check=True)
    mine = ["tasks", "mine", "project", "--test-command", "sh {tests}"]
    commands = [[*mine, "--commits", str(count)] for count in (2, 20, 200)]
    timings = []
    for number, command in enumerate(commands):
        timings.append(once([POUNDWISE, *command, "--out", f"mined-{number}"]))
    row("`tasks mine`, 2 to 200 commits", *timings)
    write(Path("writer/playback.toml"), f"[[steps]]\nsay = '{INSTRUCTION}'")
    rewrite = ["--all", "--model", "anthropic/claude-sonnet-4-6"]
    folders = [f"mined-{number}" for number in range(len(commands))]
    rewrites = [with_playback(Path("writer"), "tasks", "rewrite", f, *rewrite) for f in folders]
    sizes("`tasks rewrite`, those tasks", rewrites, runs=1)


def main(bundled: Path) -> None:
    table("Command", "Time, memory")
    row("`run`, the demo", once([POUNDWISE, "run", bundled / "demo.toml", "--out", "demo"]))
    for job in ("init out", "plan", "tasks list", "completions bash"):
        sizes(f"`{job}`", [job.split()], runs=9)
    table("Command", "Small", "Usual", "Ten times that")
    reports()
    nights(Path("demo"))
    suites()
    mining()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
