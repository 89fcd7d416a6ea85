"""The agent on Debian's 6.1 kernel, whose verifier is far stricter, under software emulation."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import AGENT, CACHE, JOBS, ROOT, VIEWER, parse_folded, share

PYTHON = Path("/usr/bin/python3").resolve()
INSTRUCTIONS_MAX = 250_000

pytestmark = pytest.mark.slow


def install(root, source, target=None):
    target = root / str(target or source).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def install_program(root, source, target):
    install(root, source, target)
    linked = subprocess.run(["ldd", source], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", linked):
        install(root, library)


def make_image(lab):
    root = lab.folder / "root"
    install(root, ROOT / "tests/vm/init", "init")
    install(root, shutil.which("busybox"), "bin/busybox")
    (root / "bin/sh").symlink_to("busybox")
    for program in (AGENT, VIEWER, JOBS / "chains", JOBS / "waits", JOBS / "cuda/launches"):
        install_program(root, program, f"bin/{program.name}")
    install_program(root, PYTHON, PYTHON)
    install(root, JOBS / "cuda/libcuda.so.1", "bin/libcuda.so.1")
    library = Path("/usr/lib", PYTHON.name)
    for file in (library / "os.py", *(library / "encodings").glob("*.py")):
        install(root, file)
    (root / "spin.py").write_text(
        "class Model:\n  def forward(self):\n    print('ready', flush=True)\n"
        "    while True: pass\nModel().forward()\n"
    )
    (root / "jobs").mkdir()
    (root / "jobs/native").write_text("exec chains outer")
    (root / "jobs/waits").write_text("exec waits phases 20000")
    (root / "jobs/with_cuda").write_text(
        "mkfifo /tmp/orders; (echo load 1; sleep 999) >/tmp/orders & exec launches </tmp/orders"
    )
    (root / "jobs/python").write_text(f"exec {PYTHON} -S /spin.py")
    lab.run("sh", "-c", "find . | cpio -o -H newc >../image", cwd=root).check_returncode()
    return lab.folder / "image"


def boot(lab):
    kernel, report = CACHE / "kernel-6.1/vmlinuz", lab.folder / "report"
    if not kernel.exists():
        pytest.skip("apt offers no Debian 6.1 kernel here")
    console = lab.run(
        *["qemu-system-x86_64", "-accel", "tcg", "-m", 1024, "-nic", "none", "-display", "none"],
        *["-no-reboot", "-serial", "stdio", "-serial", f"file:{report}", "-kernel", kernel],
        *["-initrd", make_image(lab), "-append", "console=ttyS0 quiet panic=-1"],
        timeout=400,
    )
    parts = re.split(r"^=== (.*)\n", report.read_text(), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2]))
    assert "done" in sections, (console.stdout, console.stderr, sections)
    return sections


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
