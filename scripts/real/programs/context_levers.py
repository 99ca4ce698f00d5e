"""Runs each agent under each lever on context and cache, and replays its plain run likewise."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from support import POUNDWISE, check, write
from sweep_fixtures import experiment, rows, task


class Agent(NamedTuple):
    model: str
    # Where it writes its log.
    log: str
    # Its keys, beside those that every agent gets.
    levers: dict[str, str]


LEVERS = {
    "compact-cold": "history.compact_at = 5000\nhistory.compact_when = 'cold'",
    "clear": "history.clear = { above = 12000, keep = 2 }",
}
ALIVE = {"alive": "cache.keep_alive = '1h'"}
AGENTS = {
    "claude-code": Agent(
        "claude-opus-5-5",
        ".claude/projects/*/*.jsonl",
        ALIVE
        | {
            "own-compact": "history.compact_at = 67000",
            "own-compact-late": "history.compact_at = 85000\nhistory.compact_when = 'always'",
            "drop": "tools.drop = ['Write']",
            "lines": "view.max_lines = 40",
        },
    ),
    "codex": Agent(
        "gpt-5.6-sol",
        "rollout-*.jsonl",
        ALIVE
        | {
            "own-compact": "history.compact_at = 40000",
            "own-compact-late": "history.compact_at = 70000",
        },
    ),
    "mini-swe-agent": Agent(
        "claude-sonnet-4-6", "*.traj.json", {"compact": "history.compact_at = 30000"}
    ),
}
LARGEST_GAP = 0.02


def write_task() -> None:
    task(Path("suite/long"), [])
    write(Path("suite/long/environment/repo/rows.txt"), "row\n" * 300)
    calls = ["tool = 'view', path = 'rows.txt'"]
    calls += [f"tool = 'shell', command = 'seq -s, {n}000 {n + 1}800'" for n in range(1, 9)] * 2
    calls += ["tool = 'shell', command = 'touch answer'"]
    steps = [
        f"think = 'Next.'\nidle_seconds = {2400 * (number == 8)}\ncalls = [{{ {call} }}]"
        for number, call in enumerate(calls)
    ]
    script = "".join(f"[[steps]]\n{step}\n" for step in [*steps, "say = 'Done.'"])
    write(Path("suite/long/playback.toml"), script)


def printed(*command: str) -> Any:
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if ran.returncode != 0:
        raise SystemExit(f"FAILED: {' '.join(command)}\n{ran.stderr}")
    return json.loads(ran.stdout)


def try_agent(name: str, agent: Agent) -> None:
    levers = LEVERS | agent.levers
    head = f"agent = '{name}'\nmodel = 'playback/{agent.model}'\n[variants.base]"
    command = experiment(Path(), head, *(f"[variants.{it}]\n{keys}" for it, keys in levers.items()))
    printed(*command[:-1], name, "--keep", "--size", "320", "--format", "json")
    live = {row["variant"]: row for row in rows(Path(name))}
    [base] = Path(name, "traces").glob("*--base--*")
    for lever, keys in levers.items():
        row = live[lever]
        write(Path("lever.toml"), keys)
        replay = printed(POUNDWISE, "replay", str(base), "--variant=lever.toml", "--format=json")
        cost = replay["comparisons"][0]["metrics"]["cost_usd"]
        gap = cost["candidate"] / float(row["cost_usd"]) - 1
        check(
            (row["outcome"], row["triggered"]) == ("passed", "true") and abs(gap) < LARGEST_GAP,
            f"{name}, {lever}: replay's {cost['change']:+.1%} is {gap:+.1%} from the live bill",
        )

    [log] = Path(name).glob(f"**/*--base--*/**/{agent.log}")
    line = f"""{POUNDWISE} replay '{log}' --variant truncate --live --budget-usd 99 --size 320 \
        --base-url "$ANTHROPIC_BASE_URL" --api-key-env ANTHROPIC_API_KEY --format json"""
    provider = [POUNDWISE, "gateway", "--playback", "suite/long", "--out", f"{name}-provider"]
    walked = printed(*provider, "--", "sh", "-c", line)["comparisons"][0]["metrics"]["requests"]
    check(walked["baseline"] >= 19, f"a live replay walks {name}'s own log: {walked['baseline']}")


if __name__ == "__main__":
    write_task()
    for chosen in sys.argv[1:] or AGENTS:
        try_agent(chosen, AGENTS[chosen])
