"""What an ordinary user's agent, at default settings, costs jobs whose threads switch quickly."""

import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from results import Sheet, interleaved
from rig import BUILD, PROFILER_CPU, SOURCES, ask, job, start

AS_NOBODY = ("setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups", "env")
ROUNDS, SECONDS = 25, 0.25


def work_when_profiled(folder: Path, worker: "subprocess.Popen[str]", is_stopped: bool) -> float:
    """The agent comes while the job is at rest, so it has to notice the change."""
    command = (f"PROF_DIR={folder}", folder / "profagent", "-p", worker.pid)
    agent = start(PROFILER_CPU, *AS_NOBODY, *command, stderr=subprocess.PIPE)
    assert agent.stderr
    said = ""
    while "view it with" not in said and (line := agent.stderr.readline()):
        said += line
    assert "using the perf source" in said, said
    if is_stopped:
        ask(worker, "compute")
        agent.send_signal(signal.SIGSTOP)
        time.sleep(1)
    count = ask(worker, SECONDS)
    agent.send_signal(signal.SIGCONT)
    agent.send_signal(signal.SIGINT)
    agent.communicate()
    return count


def work_lost(sheet: Sheet, case: str, is_stopped: bool = False) -> None:
    losses: dict[str, list[float]] = {"profagent": [], "nothing": []}
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o1777)
        shutil.copy(BUILD / "profagent", folder)
        script = shutil.copy(SOURCES / "threaded.py", folder)
        with job(*AS_NOBODY, "/usr/bin/python3", script, case) as worker:
            for contender in interleaved(ROUNDS, losses):
                alone = ask(worker, SECONDS)
                count = (
                    work_when_profiled(folder, worker, is_stopped)
                    if contender == "profagent"
                    else ask(worker, SECONDS)
                )
                losses[contender].append(100 * (1 - count / alone))
    sheet.note(f"alone it makes {alone / SECONDS:,.0f} rounds a second")
    lost = {name: sheet.add(name, "%", values) for name, values in losses.items()}
    sheet.at_most("percent lost", lost["profagent"], 5)


def hand_off(sheet: Sheet) -> None:
    sheet.begin("work lost by two threads that hand items to each other")
    work_lost(sheet, "hand_off")


def hand_off_stopped(sheet: Sheet) -> None:
    sheet.begin("the same, a second after the agent was stopped while the job only computed")
    work_lost(sheet, "hand_off", is_stopped=True)


def reader_pool(sheet: Sheet) -> None:
    sheet.begin("work lost by a pool of 8 threads that read files")
    work_lost(sheet, "readers")


CASES = [hand_off, hand_off_stopped, reader_pool]
