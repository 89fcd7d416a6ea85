"""Python frames: their names, their lines, and their order among native ones."""

import re

import pytest

from harness import AGENT, JOBS, SOURCES, is_python, python_in, read_line, share

CASES = SOURCES / "python_cases.py"
EVALUATOR = "_PyEval_EvalFrameDefault"

pytestmark = pytest.mark.usefixtures("sanitized")


@pytest.fixture(params=["python3.10", "python3.11", "python3.12", "python3.13", "torch-conda"])
def python(request):
    return python_in(request.param)


def at(name, mark):
    lines = CASES.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if re.search(rf"# @{mark}\b", line))
    return f"{name} (python_cases.py:{number})"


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
    agent = lab.start(
        AGENT,
        "-F",
        999,
        "--",
        "sh",
        "-c",
        'exec "$@"',
        "sh",
        python,
        CASES,
        "known",
        start_new_session=True,
    )
    lab.groups.append(agent.pid)
    assert read_line(agent.stdout) == "ready"
    lab.gather(300)
    assert any(s.python == KNOWN and s.process.startswith("python") for s in lab.stacks())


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
        assert functions(stack.python) == ["<module>", "throw", "delegator", "catcher", "spin"]
        names = functions(stack.frames)
        assert names[names.index("catcher") - 1] == EVALUATOR
        assert names[names.index("delegator") - 1] == "throw"


def test_600_python_frames_are_whole(lab, python):
    for stack in lab.profile(lab.job(python, CASES, "recurse", 600), 50, rate=299):
        assert stack.frames[0] == "_start" and functions(stack.python).count("descend") == 600


def test_5000_keep_the_innermost_and_no_false_root(lab, python):
    stacks = lab.profile(lab.job(python, CASES, "recurse", 5000), 50, rate=299)
    for stack in stacks:
        assert stack.frames[0] == "[truncated]" and not stack.has("Py_RunMain")
        assert functions(stack.python)[:512] == ["descend"] * 512
    assert share(stacks, lambda s: functions(s.python)[-1] == "spin") > 0.9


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


def test_an_unsupported_python_is_named_and_keeps_native_stacks(lab):
    agent = lab.start(AGENT, "-F", 999, "-p", lab.job(python_in("python3.7"), CASES, "known").pid)
    assert re.search(
        r"Python 3\.7 .*native stacks only.* 3\.\d+ to 3\.\d+", read_line(agent.stderr)
    )
    lab.gather(100)
    assert share(lab.stacks(), lambda s: EVALUATOR in s.frames and not s.python) > 0.9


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
