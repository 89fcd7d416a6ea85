"""Drives jobs/unruly.py, and measures what it does to the agent."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

from harness import JOBS, SOURCES, Lab, ask, wait_for

USER = 61234  # no account has it
MIB = 1 << 20
MEMORY_CAP = 256 * MIB
LIBRARY = JOBS / "libfirst.so"

every_source = pytest.mark.parametrize("source", ["bpf", "perf", "peek"])
# For what the two that poll have in common.
both_kinds = pytest.mark.parametrize("source", ["bpf", "peek"])


def entry() -> int:
    """Where `work` lies in the library, which needs no relocation to run."""
    symbols = subprocess.run(["nm", LIBRARY], capture_output=True, text=True, check=True).stdout
    return int(re.findall(r"(\w+) T work\n", symbols)[0], 16)


def start(lab: Lab, *case: object, before: Any = (), python: object = "/usr/bin/python3") -> Any:
    script = shutil.copy(SOURCES / "unruly.py", lab.folder)
    return lab.job(*before, python, "-I", "-S", script, *case)


def attach(
    lab: Lab, job: Any, source: str, *options: object, before: Any = (), rate: int = 999
) -> Any:
    """Sets the job going. The plain agent gets a memory cap; the sanitizers have no room in one."""
    is_plain = "sanitized" not in str(lab.agent_program)
    cap = ["prlimit", f"--data={MEMORY_CAP}"] if is_plain else []
    words = ("--source", source, "-p", job.pid, "-F", rate, *options)
    agent = lab.start_agent(*before, *cap, lab.agent_program, *words)
    job.stdin.write(b"\n")
    job.stdin.flush()
    return agent


def kibibytes(process: Any, key: str) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{key}:\s+(\d+)", status)[0])


def check_recovery(lab: Lab, job: Any, agent: Any) -> str:
    """The job mends its ways, and the agent must show that, and end well. Returns what it said."""
    assert int(ask(job, "")) > 0
    # Samples show at once, but the time that they cover only when the agent has caught up.
    wait_for(lambda: lab.health()["span"] > 0, "the agent's first round")

    def is_seen() -> bool:
        assert agent.poll() is None, agent.stderr.read().decode()
        return any(stack.has("afterwards (") for stack in lab.stacks("--last", "1s"))

    wait_for(is_seen, "the job's own frames")
    assert kibibytes(agent, "VmHWM") < 2 * MEMORY_CAP >> 10  # with mapped files and sanitizers
    assert job.poll() is None
    return str(lab.stop(agent))


def wait_for_problem(lab: Lab, words: str) -> None:
    def problems() -> list[str]:
        return [process.get("problem") or "" for process in lab.health()["processes"]]

    wait_for(lambda: any(words in problem for problem in problems()), problems)
