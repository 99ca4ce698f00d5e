"""Times trials of five shell calls, in Poundwise and in Inspect. Usage: trial_bench.py FOLDER."""

import os
import subprocess
import sys
import time
from pathlib import Path

from sweep_fixtures import PLAYBACK, TWO_ARMS, experiment, rows, task

COMMANDS = ["ls", "echo one >notes.txt", "cat notes.txt", "wc -l notes.txt", "touch answer"]


def inspect_trials(count: int, logs: str) -> None:
    """The same steps and the same check, with a mock model and no isolation."""
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import Score, accuracy, scorer
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import bash
    from inspect_ai.util import sandbox

    def reply(messages: list[object], *_: object) -> object:
        step = sum(getattr(message, "role", "") == "tool" for message in messages)
        output = ModelOutput.from_content("mockllm", "Done.")
        if step < len(COMMANDS):
            output = ModelOutput.for_tool_call("mockllm", "bash", {"command": COMMANDS[step]})
        # Given a usage, Inspect counts no tokens, which Poundwise does count.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    def answered() -> object:
        async def score(state: object, target: object) -> object:
            return Score(value=(await sandbox().exec(["test", "-e", "answer"])).success)

        return score

    trials = Task(
        dataset=[Sample(input="Write the answer.") for _ in range(count)],
        solver=[use_tools(bash()), generate()],
        scorer=scorer(metrics=[accuracy()])(answered)(),
        sandbox="local",
    )
    model = get_model("mockllm/model", custom_outputs=reply)
    [log] = eval(trials, model=model, log_dir=logs, display="none")
    if log.results.scores[0].metrics["accuracy"].value != 1:
        raise SystemExit("FAILED: Inspect did not solve every sample")


def measure(command: list[str]) -> tuple[float, str]:
    """The whole process's time, start-up and reports included, and its peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, busy = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    if status:
        raise SystemExit(f"FAILED: {' '.join(command)} ended with status {status}")
    return seconds, f"{seconds:.2f} s ({busy:.1f} CPU s), {usage.ru_maxrss / 1024:.0f} MB"


def ours(folder: Path, count: int) -> tuple[float, str]:
    tasks = min(count // 2, 500)
    for number in range(tasks):
        task(folder / f"suite/t{number}", COMMANDS)
    keys = f'sandbox = "bubblewrap"\nrepeats = {count // 2 // tasks}'
    seconds, text = measure(experiment(folder, PLAYBACK, keys, TWO_ARMS))
    if [row["outcome"] for row in rows(folder / "out")] != ["passed"] * count:
        raise SystemExit("FAILED: Poundwise did not pass every trial")
    return seconds, f"{text}, {1000 * seconds / count:.1f} ms a trial"


def main(folder: Path) -> None:
    for count in map(int, os.environ.get("TRIALS", "10 100 1000").split()):
        seconds, text = ours(folder / str(count), count)
        job = f"run: {count:,} trials of five shell calls"
        if count > 1000:
            print(f"| {job} | {text} | | |", flush=True)
            continue
        peers, peers_text = measure([sys.executable, __file__, str(folder / "logs"), str(count)])
        print(f"| {job} | {text} | Inspect {peers_text} | {peers / seconds:.1f}x |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        inspect_trials(int(sys.argv[2]), sys.argv[1])
    else:
        main(Path(sys.argv[1]))
