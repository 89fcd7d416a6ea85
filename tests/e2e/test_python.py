"""Python frames: their names, their lines, and their order among native ones."""

import re
import signal
from pathlib import Path

import pytest

from harness import (
    AGENT,
    BUILD,
    JOBS,
    PYTHONS,
    SOURCES,
    VIEWER,
    frame_at,
    is_python,
    python_in,
    read_line,
    share,
    wait_for,
)

CASES = SOURCES / "python_cases.py"
EVALUATOR = "_PyEval_EvalFrameDefault"

pytestmark = pytest.mark.usefixtures("sanitized")


@pytest.fixture(params=PYTHONS)
def python(request):
    return python_in(request.param)


def at(name, mark):
    return frame_at(name, CASES, mark)


def functions(frames):
    return [frame.split(" (")[0] for frame in frames]


KNOWN = [
    at("<module>", "module"),
    at("known", "known"),
    at("decorated.<locals>.wrapper", "wrapper"),
    at("Model.forward", "forward"),
    at("Model.batches", "batches"),
    at("Model.Layer.__init__", "init"),
    at("Model.Layer.__init__.<locals>.inner", "inner"),
    at("spin", "spin"),
]


def test_frames_have_qualified_names_and_lines(lab, python):
    stacks = lab.profile(lab.job(python, CASES, "known"), 1000)
    assert share(stacks, lambda s: s.python == KNOWN and s.frames[0] == "_start") > 0.9
    assert share(stacks, lambda s: functions(s.python) == functions(KNOWN)[: len(s.python)]) > 0.99
    folded = lab.stacks()
    assert share(folded, lambda s: s.frames[: len(KNOWN)] == KNOWN) > 0.9


def test_a_command_has_python_frames_too(lab, python):
    agent = lab.start(AGENT, "-F", 999, "--", "sh", "-c", 'exec "$@"', "sh", python, CASES, "known")
    assert read_line(agent.stdout) == "ready"
    lab.gather(300)
    assert any(s.python == KNOWN and s.process.startswith("python") for s in lab.stacks())


def unmarked(stacks):
    """Nearly all must be. While the kernel moves a page, BPF cannot read it, and marks the loss."""
    marks = {"[truncated]", "[gap]", "[unknown]"}
    assert share(stacks, lambda s: marks.isdisjoint(s.frames)) > 0.9
    return [stack for stack in stacks if marks.isdisjoint(stack.frames)]


def test_python_and_c_interleave_in_true_order(lab, python):
    layers = 40
    stacks = lab.profile(lab.job(python, CASES, "sandwich", JOBS / "libfirst.so", layers), 200)
    expected = ["<module>", "sandwich"]
    for layer in range(layers + 1):
        expected += ["odd" if layer % 2 else "even", "through_c", "call_back"]
    expected[-1] = "spin"

    def order(stack):
        kept = [f for f in stack.frames if is_python(f) or f == "call_back"]
        return [name.rpartition(".")[2] for name in functions(kept)]

    assert share(stacks, lambda s: order(s) == expected and s.frames[0] == "_start") > 0.99
    for stack in stacks:
        for caller, callee in zip(stack.frames, stack.frames[1:]):
            assert not is_python(callee) or is_python(caller) or caller == EVALUATOR, stack.frames


def test_throw_through_yield_from_keeps_the_order(lab, python):
    stacks = lab.profile(lab.job(python, CASES, "throw"), 500)
    spinning = [s for s in stacks if functions(s.python)[-1:] == ["spin"]]
    assert share(stacks, lambda s: s in spinning) > 0.8
    for stack in spinning:
        names = functions(stack.frames)
        assert names[names.index("catcher") - 1] == EVALUATOR
        if "3.8" in str(python):  # which leaves the generator that is passed through unlinked
            continue
        if "3.9" in str(python):  # which links it to no caller
            assert names[0] == "[truncated]"
            assert functions(stack.python) == ["delegator", "catcher", "spin"]
            continue
        assert functions(stack.python) == ["<module>", "throw", "delegator", "catcher", "spin"]
        assert names[names.index("delegator") - 1] == "throw"


def test_600_python_frames_are_whole(lab, python):
    for stack in unmarked(lab.profile(lab.job(python, CASES, "recurse", 600), 50, rate=299)):
        assert stack.frames[0] == "_start" and functions(stack.python).count("descend") == 600


def test_5000_keep_the_innermost_and_no_false_root(lab, python):
    stacks = lab.profile(lab.job(python, CASES, "recurse", 5000), 50, rate=299)
    for stack in stacks:
        assert stack.frames[0] == "[truncated]" and not stack.has("Py_RunMain")
        assert set(functions(stack.python)) <= {"descend", "spin"}
    assert share(stacks, lambda s: functions(s.python)[-513:] == ["descend"] * 512 + ["spin"]) > 0.9


def test_a_freed_function_never_lends_its_name(lab, python):
    named = 0
    for stack in lab.profile(lab.job(python, CASES, "churn"), 3000):
        frames = [f for f in stack.frames if is_python(f) or f == "[unknown]"]
        for caller, callee in zip(frames, frames[1:]):
            if number := re.match(r"callee_(\d)", callee):
                n = number[1]
                assert re.fullmatch(rf"(Made{n}\.)?run \(<made{n}>:2\)|\[unknown\]", caller), frames
                named += stack.count
    assert named > 300


def test_a_thread_beyond_the_first_64_states_has_its_frames(lab, python):
    stacks = lab.profile(lab.job(python, CASES, "crowd", 150), 300)
    assert share(stacks, lambda s: functions(s.python) == ["<module>", "crowd", "spin"]) > 0.95


def test_a_wrapper_never_takes_the_name_that_wraps_gave_another(lab, python):
    stacks = lab.profile(lab.job(python, CASES, "wrapped"), 100)
    assert not any(stack.has("NeverUsed") for stack in stacks)
    assert all(stack.has("Used.__init__") for stack in unmarked(stacks))


def test_a_coroutine_runs_under_the_one_that_awaits_it(lab, python):
    stacks = lab.profile(lab.job(python, CASES, "coroutines"), 300)
    awaited = [at("outer_task", "await"), at("inner_task", "task"), at("spin", "spin")]
    assert share(stacks, lambda s: s.python[-3:] == awaited and s.has("run_forever")) > 0.8


def test_a_waiting_thread_has_its_lines_and_its_name(lab, python):
    lab.attach(lab.job(python, CASES, "stuck"))
    names = {"plain", "with a dict", "précis, and longer than 15 bytes"}

    def stuck_threads():
        rows = lab.report("stacks")["rows"]
        stuck = [row for row in rows if at("Stuck.run", "stuck") in row["frames"]]
        return {thread["name"] for row in stuck for thread in row["threads"]}

    wait_for(lambda: stuck_threads() == names, lambda: lab.view("--print", "stacks"))
    assert not any(s.has("[truncated]") or s.has("[gap]") for s in lab.wall_stacks("--all-threads"))


def test_the_layout_is_that_of_the_version_s_own_headers(lab, python):
    where = (
        "import sysconfig as s; print(s.get_path('include')); print(open('/proc/self/maps').read())"
    )
    include, maps = lab.run(python, "-c", where).stdout.split("\n", 1)
    files = re.findall(r"r-xp.* (/.*/(?:libpython|python)[^/]*)$", maps, re.MULTILINE)
    ours = dict(map(str.split, lab.run(BUILD / "tools/print_layout", *files).stdout.splitlines()))

    program = lab.folder / "headers"
    folders = [f"-I{include}/{below}" for below in ("", "internal", "internal/mimalloc")]
    built = lab.run("cc", "-xc", *folders, SOURCES / "python_headers.c.in", "-o", program)
    assert built.returncode == 0, built.stderr
    theirs = dict(map(str.split, lab.run(program).stdout.splitlines()))
    assert len(theirs) > 20 and ours == {**dict.fromkeys(ours, "0"), **theirs}


@pytest.mark.slow
def test_a_stripped_program_that_embeds_python_keeps_its_own_frames(lab):
    config = lab.run("/usr/bin/python3-config", "--includes", "--configdir").stdout.split()
    (archive,) = Path(config.pop()).glob("libpython*[0-9].a")
    source, program = lab.folder / "host.c", lab.folder / "host"
    source.write_text(
        "#include <Python.h>\nint main(int n, char **v) { return Py_BytesMain(n, v); }"
    )
    libraries = ["-lm", "-lz", "-lexpat"]
    built = lab.run(
        "cc", "-no-pie", "-s", "-Wl,-E", *config, source, archive, *libraries, "-o", program
    )
    assert built.returncode == 0, built.stderr
    stacks = lab.profile(lab.job(program, CASES, "known", env={"PYTHONHOME": "/usr"}), 500)
    assert share(stacks, lambda s: s.python == KNOWN and "main" in s.frames) > 0.9


def test_a_second_mapping_of_the_interpreter_is_not_taken_for_it(lab):
    stacks = lab.profile(lab.job(python_in("python3.11"), CASES, "mapped_twice"), 500)
    assert share(stacks, lambda s: s.python[-6:] == KNOWN[-6:]) > 0.9


def test_code_that_is_first_run_after_the_main_thread_has_exited_is_named(lab):
    job = lab.job(python_in("python3.10"), CASES, "leaderless")
    agent = lab.attach(job, "-F", 999)
    agent.send_signal(signal.SIGSTOP)  # so that it meets the samples from before the exit after it
    job.stdin.write(b"\n")
    job.stdin.flush()
    wait_for(lambda: ") Z " in Path(f"/proc/{job.pid}/stat").read_text(), "the main thread's exit")
    agent.send_signal(signal.SIGCONT)
    lab.gather(300)
    assert share(lab.stacks(), lambda s: s.python[-6:] == KNOWN[-6:]) > 0.8


@pytest.mark.slow
def test_jit_code_is_named_from_a_perf_map(lab):
    job = lab.job(python_in("conda3.12"), "-X", "perf", CASES, "known")
    stacks = lab.profile(job, 300)
    Path(f"/tmp/perf-{job.pid}.map").unlink()
    assert share(stacks, lambda s: s.has("py::Model.forward:") and s.python == KNOWN) > 0.9


@pytest.mark.alone
def test_the_rate_drops_when_samples_would_cost_the_job_too_much(lab):
    job = lab.job(python_in("python3.11"), CASES, "sandwich", JOBS / "libfirst.so", 300)
    agent = lab.attach(job, "-F", 9999)
    assert "lowered the rate" in read_line(agent.stderr)
    assert lab.health()["rate"] < 5000


def test_an_unsupported_python_is_named_and_keeps_native_stacks(lab):
    agent = lab.start(AGENT, "-F", 999, "-p", lab.job(python_in("python3.7"), CASES, "known").pid)
    assert re.search(
        r"Python 3\.7 .*native stacks only.* 3\.\d+ to 3\.\d+", read_line(agent.stderr)
    )
    lab.gather(100)
    assert share(lab.stacks(), lambda s: EVALUATOR in s.frames and not s.python) > 0.9
    assert "runs Python 3.7 (native stacks only" in lab.run(VIEWER).stderr


def test_awkward_names_stay_text_in_every_output(lab):
    shown = {
        "café": "café",
        "模型": "模型",
        "go🚀": "go🚀",
        '[a]{b}"c"\\': '[a]{b}"c"\\',
        "semi;colon": "semi;colon",
        "two\nlines": r"two\x0alines",
        "\x1b[2Jwipe": r"\x1b[2Jwipe",
        "bad\udcffbyte": r"bad\xffbyte",
        "turn\u202eround": r"turn\u202eround",
    }
    stacks = lab.profile(lab.job(python_in("python3.12"), CASES, "names", *shown), 100)
    rows = {row["name"] for row in lab.report("top")["rows"]}
    text = lab.view("--print", "top")
    for name in (f"{name} ({name}:1)" for name in shown.values()):
        assert name in rows and name in text
        assert all(name.replace(";", r"\x3b") in stack.frames for stack in stacks)
