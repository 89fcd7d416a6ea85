"""The processes of one round of chaos, all in a folder of their own, and what each was sent."""

import os
import select
import shutil
import signal
import subprocess
import sys
import termios
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM, Signals
from typing import Any, Optional

import chaos_traces as traces
from chaos_plan import Plan

BUILD = Path(os.environ.get("PROF_TEST_BUILD", Path(__file__).parents[2] / "build")).resolve()
AGENT, VIEWER = BUILD / "profagent", BUILD / "profview"
JOB = Path(__file__).with_name("chaos_job.py")
FATAL = {SIGKILL, SIGTERM, SIGINT, SIGHUP}
TICK = 0.004


class Fault(Exception):
    """A promise that was broken."""


class Stage:
    patience = 60.0  # before Linux 6.10, probes take half a minute to come off

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder.resolve()
        self.driver = Path(shutil.copy(BUILD / "jobs/cuda/libcuda.so.1", self.folder))
        self.tally: Counter[str] = Counter()
        self.started: dict[str, subprocess.Popen[bytes]] = {}
        self.sent: defaultdict[str, set[Signals]] = defaultdict(set)
        self.objects: set[traces.BpfObject] = set()
        self.job_input, self.to_job = os.pipe()
        self.from_job, self.job_output = os.pipe()
        self.job_said, self.job_is_over, self.job_was_told_to_end = "", False, False
        self.screen, self.terminal = os.openpty()
        self.terminal_modes = termios.tcgetattr(self.terminal)
        self.is_ending = False
        self.wrapped_agent: Optional[int] = None
        self.sent_to_wrapper: Counter[str] = Counter()

    def close(self) -> None:
        while pids := traces.processes_in(self.folder):
            for pid in pids:
                self.signal_process(pid, SIGKILL)
        for process in self.started.values():
            process.wait()
        self.end_job()
        for fd in (self.from_job, self.screen, self.terminal):
            os.close(fd)

    def start(self, role: str, *command: object, **options: Any) -> None:
        environment = {"PATH": os.environ["PATH"], "PROF_DIR": ".", "TERM": "xterm"}
        with (self.folder / f"{role}.log").open("wb") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
            self.started[role] = subprocess.Popen(
                [*map(str, command)], cwd=self.folder, env=environment, **options
            )

    def start_job(self, role: str, *prefix: object, **options: Any) -> None:
        job = ["sh", "-c", 'echo began $$; exec "$@"', "sh", sys.executable, "-ISB", JOB]
        ends = {"stdin": self.job_input, "stdout": self.job_output}
        self.start(role, *prefix, *job, self.driver, os.getpid(), **ends, **options)
        os.close(self.job_input)
        os.close(self.job_output)

    def start_screen(self, *arguments: object) -> None:
        ends = dict.fromkeys(("stdin", "stdout"), self.terminal)
        self.start("viewer", "setsid", "--ctty", VIEWER, *arguments, **ends)

    def begin(self) -> None:
        plan = self.plan
        agent = [AGENT, *plan.options, *["-o", "agent.prof"] * plan.records]
        group = {"preexec_fn": os.setpgrp}  # as a shell starts it, where Ctrl-Z works
        if plan.start == "command":
            self.start_job("wrapper", *agent, "--", **group)
            return
        self.start_job("job", start_new_session=True)
        self.hear_from_job()
        if plan.start == "viewer":
            self.start_screen("-p", self.started["job"].pid)
        else:
            self.start("agent", *agent, "-p", self.started["job"].pid, **group)

    def start_viewer(self) -> None:
        if self.plan.viewer == "screen":
            self.start_screen()
        elif self.plan.viewer == "export":
            self.start("viewer", VIEWER, "-o", "viewer.prof")
        elif self.plan.viewer == "stream":
            self.start("viewer", VIEWER, "--stream", "-o", "viewer.prof")

    def find_wrapped_agent(self) -> Optional[int]:
        """It is the wrapper's first child."""
        if not self.wrapped_agent and (wrapper := self.find("wrapper")):
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{wrapper}/task/{wrapper}/children").read_text()
                self.wrapped_agent = int(children.split()[0])
        is_there = self.wrapped_agent in traces.processes_in(self.folder)
        return self.wrapped_agent if is_there else None

    def find(self, role: str) -> Optional[int]:
        if role == "agent" and "wrapper" in self.started:
            return self.find_wrapped_agent()
        if role in self.started:
            return self.started[role].pid if self.started[role].poll() is None else None
        if role == "job":
            words = self.job_said.split()
            return int(words[1]) if words and not self.job_is_over else None
        wanted = {"recorder": [str(VIEWER), "--stream", "-f"], "agent": ["profagent", "-p"]}.get(
            role
        )
        for pid, arguments in traces.processes_in(self.folder).items():
            if wanted and arguments[: len(wanted)] == wanted:
                return pid
        return None

    def signal_process(self, pid: int, number: Signals) -> bool:
        """Through a descriptor, so that a stranger who has got the PID is never hit."""
        with suppress(OSError), open(os.pidfd_open(pid), "rb") as process:
            if os.readlink(f"/proc/{pid}/cwd") == str(self.folder):
                signal.pidfd_send_signal(process.fileno(), number)
                if "wrapper" in self.started and pid == self.started["wrapper"].pid:
                    self.sent_to_wrapper[number.name] += 1
                return True
        return False

    def send(self, role: str, number: Signals) -> Optional[int]:
        pid = self.find(role)
        if not pid or not self.signal_process(pid, number):
            return None
        self.sent[role].add(number)
        return pid

    def end_job(self) -> None:
        if not self.job_was_told_to_end:
            os.close(self.to_job)
        self.job_was_told_to_end = True

    def log_of(self, role: str) -> str:
        is_wrapped = role == "agent" and "wrapper" in self.started
        path = self.folder / f"{'wrapper' if is_wrapped else role}.log"
        return path.read_text() if path.exists() else ""

    def rings(self) -> list[Path]:
        return list(self.folder.glob("*.ring"))

    def is_profiling(self) -> bool:
        if "stopped: " in self.log_of("agent"):  # an agent then stays, for its command
            return False
        is_starting_one = self.plan.start == "viewer" and self.find("viewer") and not self.rings()
        is_forking_one = self.find("wrapper") and not self.wrapped_agent
        return bool(is_starting_one or self.find("agent") or is_forking_one)

    def tick(self, seconds: float) -> None:
        """Takes what the job and the screen have written, waiting that long for some."""
        ready = select.select(
            [self.screen] + [self.from_job] * (not self.job_is_over), [], [], seconds
        )
        if self.screen in ready[0]:
            os.read(self.screen, 1 << 16)
        if self.from_job in ready[0]:
            said = os.read(self.from_job, 4096).decode()
            self.job_said += said
            self.job_is_over = not said

    def look_around(self) -> None:
        for pid in traces.processes_in(self.folder):  # a child of the agent's holds the probes
            self.objects |= traces.objects_held_by(pid)
        if "viewer" not in self.started and not self.is_ending and self.rings():
            self.start_viewer()

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.tick(min(left, 5 * TICK))
            self.look_around()

    def expect(self, condition: Callable[[], object], fault: str) -> None:
        deadline = time.monotonic() + self.patience
        while not condition():
            if time.monotonic() > deadline:
                raise Fault(fault)
            self.tick(TICK)
            self.look_around()

    def has_probes(self) -> bool:
        job = self.find("job")
        # The driver's calls return to libffi.
        return any(job and traces.has_changed_code(job, name) for name in ("libcuda", "libffi"))

    def hear_from_job(self) -> None:
        """A job that is over is judged by its outcome."""
        answers = self.job_said.count("ok")
        if not self.job_was_told_to_end:
            with suppress(BrokenPipeError):
                os.write(self.to_job, b"\n")

        def is_gone() -> bool:  # its output stays open in an agent that is stopped
            return bool(self.job_said) and self.find("job") not in traces.processes_in(self.folder)

        self.expect(
            lambda: self.job_is_over or self.job_said.count("ok") > answers or is_gone(),
            "the job is stuck",
        )
