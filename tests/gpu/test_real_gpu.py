"""A PyTorch job on a real GPU, with the real driver."""

from pathlib import Path

import pytest

from harness import SOURCES, ask, frame_at, python_in, wait_for

JOB, STEPS = SOURCES / "train_on_gpu.py", 20

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no NVIDIA GPU here")


def test_launch_counts_match_torch_profiler(lab):
    job = lab.job(python_in("torch-pypi"), JOB)
    agent = lab.attach(job, "--max-overhead", 100, "-F", 999)
    ask(job, STEPS)
    wait_for(lambda: lab.report("cuda")["devices"], "NVML's readings")
    lab.stop(agent)
    # Afterwards, so that its hooks in the driver cannot be what we see.
    truth = int(ask(job, f"profile {STEPS}"))
    print(lab.view("--print", "cuda"), lab.view("--print", "health"))
    report = lab.report("cuda")
    assert sum(row["calls"] for row in report["kernels"]) == truth
    assert any(row["name"] == frame_at("train", JOB, "step") for row in report["lines"])
    assert lab.health()["complete"] > 0.99
