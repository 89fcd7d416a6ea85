"""Which Python frames are a thread's: in subinterpreters, and after another thread has died.

Each job runs under all three sources at once."""

import json
from pathlib import Path

import pytest

from harness import JOBS, PYTHONS, SOURCES, ask, python_in, read_line, wait_for

RINGS = ["bpf", "perf", "peek"]
INNER, DEAD = SOURCES / "subinterpreters.py", SOURCES / "dead_threads.py"
# Nothing in these ties a state to a C stack.
UNLINKED = ["python3.8", "python3.9", "conda3.8", "conda3.9"]
CHAINS = [
    ["<module>", "direct", "<module>", "in_direct"],
    ["nested", "<module>", "in_newer", "<module>", "in_older"],
    ["lender"],
    ["borrower", "<module>", "in_borrowed"],
    ["resident"],
]
HOST = ["host", "<module>"]


def start_in_subinterpreters(lab, python, ending, *threads):
    job = lab.job(python_in(python), INNER, ending, *threads)
    for _ in range(sum(2 if name in ("lender", "host") else 1 for name in threads) - 1):
        assert read_line(job.stdout) == "ready"
    return job


def watch(lab, job):
    for source in RINGS:
        lab.attach(job, "--source", source, "-n", source, "-F", 199)


def functions(stack):
    return [f.split(" (")[0] for f in stack.python if "(threading.py:" not in f]


def is_marked(stack):
    return not {"[gap]", "[unknown]", "[truncated]"}.isdisjoint(stack.frames)


def await_chains(lab, ring, mode, chains):
    """Returns all the stacks, once these are among them."""
    stacks = []

    def has_all():
        read = lab.stacks if mode == "cpu" else lab.wall_stacks
        stacks[:] = read(ring, "--all-threads")
        return all(chain in map(functions, stacks) for chain in chains)

    wait_for(
        has_all, lambda: f"{chains} in {ring}, among {set(map(tuple, map(functions, stacks)))}"
    )
    return stacks


@pytest.mark.parametrize(("ending", "mode"), [("spin", "cpu"), ("doze", "wall")])
@pytest.mark.parametrize("python", PYTHONS)
def test_a_thread_has_the_frames_of_each_interpreter_that_it_is_in(lab, python, ending, mode):
    job = start_in_subinterpreters(lab, python, ending, "direct", "nested", "lender", "host")
    watch(lab, job)
    truths = [[*chain, ending] for chain in CHAINS]
    for ring in RINGS:
        knowable = truths
        if python in UNLINKED:
            has_counts = ring == "bpf" or mode == "wall"
            knowable = [truths[0]] * has_counts + [["nested"], truths[2], ["borrower"], truths[4]]
        for stack in await_chains(lab, ring, mode, knowable):
            names = functions(stack)
            assert any(names == truth[: len(names)] for truth in [*truths, HOST]), stack
            if names and "[unknown]" not in stack.frames and (ring != "peek" or mode == "wall"):
                assert names in [*truths, HOST] or is_marked(stack), stack


@pytest.mark.slow
@pytest.mark.parametrize("python", UNLINKED)
def test_a_lone_thread_has_both_interpreters_frames_before_3_10_too(lab, python):
    watch(lab, start_in_subinterpreters(lab, python, "spin", "direct"))
    for ring in RINGS:
        await_chains(lab, ring, "cpu", [[*CHAINS[0], "spin"]])


@pytest.mark.parametrize("python", ["python3.12", "python3.13"])
def test_a_subinterpreter_s_own_gil_is_held_and_waited_for(lab, python):
    """Two threads take turns at one GIL, and sleep for nothing else."""
    watch(lab, start_in_subinterpreters(lab, python, "spin", "host"))
    for ring in RINGS:

        def residents(ring=ring):
            rows = lab.threads(ring).values()
            rows = [row for row in rows if row["name"] == "resident" and row["seconds"] > 1.5]
            return len(rows) == 2 and rows

        for row in wait_for(residents, f"both threads in {ring}"):
            assert row["gil_wait"] > 0.8 * row["sleeping"] > 0, (ring, row)
            assert 0.2 < row["gil_held"] < 0.8, (ring, row)


@pytest.mark.slow
def test_a_new_interpreter_s_code_is_not_named_after_a_former_one_s(lab):
    """Each interpreter runs a function of its own, at much the same address and version."""
    lab.attach(lab.job(python_in("conda3.14"), INNER, "churn"), "-F", 499)

    def numbers():
        names = {name for s in lab.stacks() for name in functions(s) if "callee_" in name}
        found = sorted(int(name.removeprefix("callee_")) for name in names)
        return found if len(found) >= 12 else None

    found = wait_for(numbers, "a dozen names")
    assert len(found) > 0.8 * (found[-1] - found[0] + 1), found


@pytest.mark.parametrize("python", PYTHONS)
def test_a_thread_gets_nothing_from_a_dead_one_whose_pthread_id_it_has(lab, python):
    job = lab.job(python_in(python), DEAD, JOBS / "libfirst.so")
    watch(lab, job)
    for ring in RINGS:  # so that each source knows where the doomed threads' states are
        await_chains(lab, ring, "wall", [["doomed"]])
    heirs = json.loads(ask(job, ""))
    for ring in RINGS:
        for kind, tid in heirs.items():
            check_heir(lab, ring, kind, tid)


def test_a_thread_is_not_mixed_with_a_dead_one_whose_kernel_id_it_has_too(lab):
    command = [python_in("python3.12"), DEAD, JOBS / "libfirst.so", "same_tids"]
    outer = lab.job("unshare", "--pid", "--fork", "--mount-proc", "--kill-child", *command)
    job = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    inside = ["nsenter", "--target", job, "--pid", "--mount", lab.agent_program, "-p", 1]
    for ring in RINGS:
        lab.start_agent(*inside, "--source", ring, "-n", ring, "-F", 199)
        await_chains(lab, ring, "wall", [["doomed"]])
    heirs = json.loads(ask(outer, ""))
    for ring in RINGS:
        for kind, tid in heirs.items():
            heir = {"heir": {"heir_in_python"}} if kind.startswith("python") else {"python": set()}
            await_threads(lab, ring, tid, {"doomed": {"doomed"}, **heir})


def await_threads(lab, ring, tid, truth):
    """`truth` has the name of each thread with that id, and its outermost functions."""

    def found():
        by_name = {}
        for stack in lab.wall_stacks(ring, "--tid", tid):
            by_name.setdefault(stack.thread.split()[0], set()).update(functions(stack)[:1])
        return by_name

    wait_for(lambda: found() == truth, lambda: f"{truth} in {ring}, not {found()}")


def check_heir(lab, ring, kind, tid):
    def has_lived():
        row = lab.threads(ring, "--all-threads").get(tid)
        return row and row["seconds"] > 0.5 and row

    row = wait_for(has_lived, f"the {kind} thread in {ring}")
    stacks = lab.wall_stacks(ring, "--tid", tid)
    assert row["name"] != "doomed" and not any(s.has("doomed") for s in stacks), (ring, kind)
    if kind.startswith("python"):
        assert row["name"] == "heir" and any(s.has("heir_in_python") for s in stacks), (ring, kind)
    else:
        assert not any(s.python for s in stacks), (ring, kind)
