"""The agent on Debian's 6.1 kernel, whose verifier is far stricter, under software emulation."""

import json
import re

import pytest

from guest import Guest
from harness import ROOT, parse_folded, share

INSTRUCTIONS_MAX = 250_000

pytestmark = pytest.mark.slow

SCRIPT = """
profile() {
    name=$1
    shift
    section "$name log"
    start "$@"
    PROF_DEBUG=1 profagent -p "$job" -n "$name" &
    agent=$!
    await "$agent" has_samples "$name" 100
    section "$name verified"
    cat "/proc/$agent/fdinfo/"* | grep verified_insns
    section "$name end"
    kill "$agent" "$job"
    wait "$agent"
    section "$name stacks"
    profview "$name" --all-frames -f folded
    section "$name calls"
    profview "$name" --print cuda --json
}
section kernel
uname -r
profile native chains outer
profile waits waits phases 20000
profile python python3 -S /spin.py
mkfifo /tmp/orders
(echo load 1; sleep 999) >/tmp/orders &
profile with_cuda sh -c 'exec launches </tmp/orders'
"""


def boot(lab):
    guest = Guest(lab)
    for job in ("chains", "waits", "cuda/launches"):
        guest.install_program(guest.build / "jobs" / job)
    guest.install_python()
    guest.write(
        "spin.py",
        "class Model:\n  def forward(self):\n    print('ready', flush=True)\n"
        "    while True: pass\nModel().forward()\n",
    )
    return guest.boot(SCRIPT)


def test_every_program_loads_with_room_to_spare_and_samples(lab):
    guest = boot(lab)
    assert guest["kernel"].startswith("6.1.")
    sources = "".join(path.read_text() for path in (ROOT / "bpf").glob("**/*.c"))
    programs = re.findall(r'^SEC\(".*"\)\nint ', sources, re.MULTILINE)
    verified = [int(count) for count in re.findall(r"\d+", guest["with_cuda verified"])]
    print("instructions processed:", verified)
    assert len(verified) == len(programs) > 0, guest["with_cuda log"][-6000:]
    assert max(verified) < INSTRUCTIONS_MAX

    chain = ["dispatch", "bare_outer", "bare_frameless", "bare_plain"]
    native = parse_folded(guest["native stacks"])
    assert share(native, lambda s: s.frames[0] == "_start" and s.user[-4:] == chain) > 0.8
    frames = ["<module> (spin.py:5)", "Model.forward (spin.py:4)"]
    assert share(parse_folded(guest["python stacks"]), lambda s: s.python == frames) > 0.8
    waits = [s for s in parse_folded(guest["waits stacks"]) if "main" in s.frames]
    assert share(waits, lambda s: "nap" in s.frames and s.has("nanosleep_[k]")) > 0.3
    # This kernel has no multi-links.
    calls = {row["name"]: row for row in json.loads(guest["with_cuda calls"])["rows"]}
    assert calls["cuLaunchKernel"]["timed_calls"] > 0
    assert calls["cuMemAlloc"]["errors"] > 0 and calls["cuMemAlloc"]["bytes"] == 0
