"""Phases, operators and modules, against the frameworks' own profilers on the same run."""

import json
import subprocess

import pytest

from harness import BUILD, QUICK_IMPORTS, SOURCES, ask, python_in, wait_for

TRAINING = SOURCES / "training"
SECONDS = 6


def by_name(lab, view, key="share"):
    return {row["name"]: row[key] for row in lab.report(view)["rows"]}


def profile_beside(lab, job):
    """Returns the seconds that the job's own profiler measured."""
    agent = lab.attach(job, "-F", 999)
    assert ask(job, SECONDS) == "done"
    lab.stop(agent)
    return json.loads(ask(job, ""))


def assert_close(ours, theirs, whole, points):
    for name, seconds in theirs.items():
        print(f"{name}: {ours[name] / whole:.3f} against {seconds / whole:.3f}")
    for name, seconds in theirs.items():
        assert ours[name] / whole == pytest.approx(seconds / whole, abs=points / 100), name


@pytest.mark.alone
def test_phases_agree_with_lightning_s_simple_profiler(lab, torch_job):
    spent = profile_beside(lab, torch_job(TRAINING / "with_lightning.py"))

    def ending(*endings):
        return sum(seconds for name, seconds in spent.items() if name.endswith(endings))

    forward, backward = ending("Strategy.training_step"), ending("Strategy.backward")
    theirs = {
        "data": ending("train_dataloader_next"),
        "forward": forward,
        "backward": backward,
        "optimizer": ending(".optimizer_step") - forward - backward,
        "validation": ending("val_next", "Strategy.validation_step"),
        "checkpoint": ending("save_checkpoint"),
    }
    assert min(theirs.values()) > 0
    assert_close(by_name(lab, "phases", "seconds"), theirs, spent["all"], 5)
    assert lab.report("modules")["tree"][0]["name"] == "Classifier"


@pytest.mark.alone
def test_phases_agree_with_paddle_s_profiler(lab):
    job = lab.job(python_in("torch-pypi"), TRAINING / "with_paddle.py", env=QUICK_IMPORTS)
    spent = profile_beside(lab, job)
    names = {
        "data": "Dataloader",
        "forward": "Forward",
        "backward": "Backward",
        "optimizer": "Optimization",
    }
    theirs = {ours: spent[name] for ours, name in names.items()}
    assert_close(by_name(lab, "phases", "seconds"), theirs, spent["all"], 5)
    assert {"matmul", "MatmulGradNode"} <= set(list(by_name(lab, "ops"))[:3])
    tree = [(row["depth"], row["name"]) for row in lab.report("modules")["tree"]]
    assert tree[0] == (0, "Net") and {(1, "Head"), (1, "Linear"), (2, "Linear")} <= set(tree)


@pytest.mark.alone
def test_operators_agree_with_torch_profiler(lab, torch_job):
    spent = profile_beside(lab, torch_job(TRAINING / "with_torch_profiler.py"))
    whole = spent.pop("all")
    largest = dict(sorted(spent.items(), key=lambda item: -item[1])[:5])
    assert_close(by_name(lab, "ops", "seconds"), largest, whole, 3)
    totals = by_name(lab, "ops", "total")
    assert set(totals) <= set(spent) and totals["AddmmBackward0"] > 0.1


@pytest.mark.alone
def test_hugging_face_s_trainer_has_all_its_phases(lab, torch_job):
    lab.attach(torch_job(TRAINING / "with_trainer.py", lab.folder), "-F", 499)
    wanted = ("data", "forward", "backward", "optimizer", "validation", "checkpoint")

    def has_them_all():
        shares = by_name(lab, "phases")
        return all(shares.get(name) for name in wanted) and shares["other"] < 0.05

    wait_for(has_them_all, lambda: lab.view("--print", "phases"))
    assert "BertSelfAttention" in by_name(lab, "modules")


@pytest.mark.alone
def test_modules_make_a_tree_and_a_probe_times_steps_whatever_the_rate(lab, torch_job):
    job = torch_job(TRAINING / "faulty.py", "healthy")
    lab.attach(job, "-F", 19, "-d", 5).wait()
    report = lab.report("modules")
    tree = [(row["depth"], row["name"]) for row in report["tree"]]
    assert tree[:4] == [(0, "Tower"), (1, "Sequential"), (2, "Block"), (3, "Linear")]
    assert report["rows"][0]["name"] == "Linear"
    assert sum(row["share"] for row in report["rows"]) == pytest.approx(report["tree"][0]["total"])
    (row,) = lab.report("steps")["rows"]
    assert (row["signal"], row["step_seconds"]) == ("probe", lab.report("phases")["step_seconds"])


@pytest.mark.alone
def test_work_on_an_autograd_thread_is_the_training_thread_s_backward(lab, torch_job):
    job = torch_job(TRAINING / "faulty.py", "autograd_thread")
    lab.attach(job, "-F", 499, "-d", 3).wait()
    assert lab.threads()[job.pid]["sleeping"] > 0.5
    assert by_name(lab, "phases")["backward"] > 0.9 and by_name(lab, "ops")["aten::mm"] > 0.3
    assert lab.report("phases")["seconds"] == pytest.approx(lab.health()["elapsed"], rel=0.03)


def test_the_overloads_of_nearly_all_of_pytorch_s_operators_are_told_from_their_names(lab):
    script = """import torch
for s in torch._C._jit_get_all_schemas():
    name = s.name + "." * bool(s.overload_name) + s.overload_name
    if s.name.startswith("aten::") and torch._C._dispatch_has_kernel(name):
        print(s.name[6:], name[6:].replace(".", "_"))"""
    listed = lab.run(python_in("torch-pypi"), "-c", script, env=QUICK_IMPORTS).stdout
    pairs = [line.split() for line in listed.splitlines()]
    structs = "\n".join(struct for _, struct in pairs) + "\n"
    ours = subprocess.check_output(
        [BUILD / "tools/strip_overloads"], input=structs, text=True
    ).split()
    wrong = [(name, found) for (name, _), found in zip(pairs, ours, strict=True) if name != found]
    print(len(wrong), "of", len(pairs), wrong)
    assert len(wrong) < 0.05 * len(pairs)
    # To keep a rare overload's name does little harm, but to cut into an operator's would mislead.
    assert [pair for pair in wrong if len(pair[1]) < len(pair[0]) and pair[0].islower()] == []
