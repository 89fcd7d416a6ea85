"""Past the limits on threads, processes and files, with the agent under a memory cap."""

from harness import JOBS, ask, wait_for
from misdeeds import (
    LIBRARY,
    MEMORY_CAP,
    attach,
    both_kinds,
    check_recovery,
    entry,
    start,
    wait_for_problem,
)

THREADS_MAX, PROCESSES_MAX, BEYOND = 16384, 4096, 50


def test_files_past_the_limit_are_left_unnamed_and_told_of(lab):
    job = start(lab, "many_files", 8300, entry(), LIBRARY)
    agent = attach(lab, job, "peek")
    wait_for_problem(lab, "more than 8,192 files")
    check_recovery(lab, job, agent)


@both_kinds
def test_threads_past_the_limit_are_counted(lab, source):
    job = start(lab, "many_threads", THREADS_MAX + BEYOND - 1)
    agent = attach(lab, job, source, rate=99)
    wait_for(lambda: lab.health()["untracked"] == BEYOND, lambda: lab.health()["untracked"])
    check_recovery(lab, job, agent)


@both_kinds
def test_children_past_the_limit_are_counted(lab, source):
    job = lab.job(JOBS / "crowd", PROCESSES_MAX + BEYOND - 1)
    words = ("prlimit", f"--data={MEMORY_CAP}", lab.agent_program, "--source", source, "-e", "cpu")
    agent = lab.start_agent(*words, "-p", job.pid)
    assert ask(job, "") == "ready"
    wait_for(lambda: lab.health()["untracked"] == BEYOND, lambda: lab.health()["untracked"])
    lab.stop(agent)

    again = lab.run(*words, "-p", job.pid, "-d", "100ms")
    assert again.returncode == 0 and f"at most {PROCESSES_MAX} fit" in again.stderr
