"""A real training job, attached to after it has started."""

import pytest

from harness import QUICK_IMPORTS, SOURCES, python_in, share

TRAIN = SOURCES / "train_transformer.py"


def is_matrix_multiply(stack):
    return any("gemm" in frame.lower() for frame in stack.user[-3:])


@pytest.mark.alone
@pytest.mark.parametrize("threads", [["--threads", "1"], []], ids=["one-thread", "default-threads"])
@pytest.mark.parametrize("build", ["torch-pypi", "torch-conda"])
def test_training_stacks_are_complete(lab, build, threads):
    job = lab.job(python_in(build), TRAIN, *threads, env=QUICK_IMPORTS)
    stacks = lab.profile(job, 5000, rate=999)
    health = lab.health()
    assert health["complete"] >= 0.99 and health["with_gap"] <= 0.01 and health["lost"] == 0
    assert sum(stack.count for stack in stacks) == pytest.approx(health["samples"], rel=0.02)

    main = [s for s in stacks if s.thread.endswith(f"({job.pid})")]
    outermost = ["<module>", "main", "train_step"]
    assert share(main, lambda s: [f.split()[0] for f in s.python[:3]] == outermost) >= 0.99
    assert share(main, lambda s: s.frames[0] == "_start" and not s.has("[unknown]")) >= 0.99
    assert share(main, lambda s: s.has("TinyTransformer.forward (train_transformer.py:")) > 0.1
    assert any(s.has("_[k]") and s.python for s in main)

    assert share(main, is_matrix_multiply) > 0.1
    for shown in (main, [s for s in lab.stacks() if s.thread == main[0].thread]):
        multiplies = [s for s in shown if is_matrix_multiply(s)]
        assert share(multiplies, lambda s: s.has("at::_ops::")) >= 0.99


def test_dispatcher_frames_are_folded_unless_asked_for(lab):
    job = lab.job(python_in("torch-pypi"), TRAIN, "--threads", 1, env=QUICK_IMPORTS)
    everything, folded = lab.profile(job, 1000), lab.stacks()
    for plumbing in (
        "wrap_kernel_functor",
        "::redispatch",
        "_PyEval_EvalFrameDefault",
        "__libc_start",
    ):
        assert any(stack.has(plumbing) for stack in everything), plumbing
        assert not any(stack.has(plumbing) for stack in folded), plumbing
    assert sum(s.count for s in folded) == pytest.approx(sum(s.count for s in everything), rel=0.02)
