"""An agent in the job's cgroup leaves the job its memory."""

from pathlib import Path

import pytest

from harness import AGENT, JOBS
from users import after_mounting

MIB = 1 << 20
FILES = {
    "0::/job/step": ("", "memory.max", "memory.current", ""),
    "4:memory:/job/step": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def near_a_limit(lab, membership, used, cached):
    """The words to put before a command, whose cgroup's parent then seems to allow 1,000 MiB."""
    below, limit, usage, prefix = FILES[membership]
    root = lab.folder / "cgroups"
    job = root / below / "job"
    (job / "step").mkdir(parents=True)
    (job / "step" / limit).write_text(f"{(1 << 63) - 4096}\n" if below else "max\n")
    (job / limit).write_text(f"{1000 * MIB}\n")
    (job / usage).write_text(f"{used * MIB}\n")
    half = cached * MIB // 2
    (job / "memory.stat").write_text(f"{prefix}inactive_file {half}\n{prefix}active_file {half}\n")
    (lab.folder / "membership").write_text(f"{membership}\n")
    own = f"mount --bind {lab.folder}/membership /proc/$$/cgroup"
    return after_mounting(f"mount --bind {root} /sys/fs/cgroup && {own}")


@pytest.mark.parametrize("membership", FILES)
@pytest.mark.parametrize(("cached", "ring", "source"), [(8, 2, "perf"), (500, 16, "bpf")])
def test_it_takes_only_a_share_of_what_the_limit_leaves(lab, membership, cached, ring, source):
    job = lab.job(JOBS / "native", "recurse", 3)
    before = near_a_limit(lab, membership, 992, cached)
    result = lab.run(*before, AGENT, "-p", job.pid, "-d", "10ms")
    health = lab.health()
    assert (round(health["ring_size"] / MIB), health["source"]) == (ring, source)
    assert ("16 MiB are left under the cgroup's" in result.stderr.replace(".0", "")) == (ring == 2)


def test_the_kernel_is_to_kill_the_agent_before_the_job(lab):
    agent = lab.attach(lab.job(JOBS / "native", "recurse", 3))
    assert Path(f"/proc/{agent.pid}/oom_score_adj").read_text() == "1000\n"
