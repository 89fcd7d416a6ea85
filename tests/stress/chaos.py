"""Kills and stops the agent, its recorder, a viewer and the job at random moments.

Fails if the job is ever harmed, anything of the profiler is left, or a file does not open.
"""

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from chaos_plan import make_plan
from chaos_round import play
from chaos_stage import Fault, Stage

ROUNDS_TO_A_ROW = 50


def report(stage: Stage, fault: Fault, how_to_repeat: str) -> None:
    print(f"FAILED {how_to_repeat}: {fault}\n  {stage.plan}\n  the job said {stage.job_said!r}")
    for role in stage.started:
        for line in stage.log_of(role).splitlines():
            print(f"  {role}: {line}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500, help="each has one to three blows")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=1, help="the number of the first round")
    options = parser.parse_args()

    tally = Counter({"rounds that failed": 0})
    for number in range(options.first, options.first + options.rounds):
        folder = tempfile.TemporaryDirectory(prefix="profagent-chaos-")
        with folder, closing(Stage(make_plan(options.seed, number), Path(folder.name))) as stage:
            try:
                play(stage)
            except Fault as fault:
                report(stage, fault, f"--seed {options.seed} --first {number} --rounds 1")
                tally["rounds that failed"] += 1
            tally.update(stage.tally, rounds=1)
        if number % ROUNDS_TO_A_ROW == 0:
            print(f"round {number}: {tally['rounds that failed']} failed so far", flush=True)
    for what, count in sorted(tally.items()):
        print(f"{count:7,} {what}")
    return 1 if tally["rounds that failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
