"""Boots one of Debian's kernels in QEMU, under software emulation, and runs a script there.

    guest = Guest(lab)
    guest.install_program(guest.build / "jobs/waits")
    said = guest.boot("section release; uname -r")
    assert said["release"].startswith("6.1.")

The guest has busybox, profagent and profview, no network, and the functions of tests/vm/init.
"""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, CACHE, ROOT

BOOT_DEADLINE = 600


@dataclass
class Machine:
    triplet: str
    build: Path
    system: Path  # has its libraries, busybox and Python
    kernel: Path
    qemu: str
    console: str


X86_64 = Machine(
    triplet="x86_64-linux-gnu",
    build=BUILD,
    system=Path("/"),
    kernel=CACHE / "kernel-6.1/vmlinuz",
    qemu="qemu-system-x86_64",
    console="ttyS0",
)
ARM64 = Machine(
    triplet="aarch64-linux-gnu",
    build=BUILD / "arm64",
    system=CACHE / "arm64",
    kernel=CACHE / "arm64/vmlinuz",
    # The architecture's own cipher for pointers is very slow to emulate.
    qemu="qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve-max-vq=2",
    console="ttyAMA0",
)


def needs_of(program):
    """Its loader's path, and the names of its libraries."""
    headers = subprocess.check_output(["readelf", "-W", "-l", "-d", program], text=True)
    return re.findall(r"(?:interpreter: |Shared library: \[)(.+)\]", headers)


class Guest:
    def __init__(self, lab, machine=X86_64):
        if not machine.kernel.exists():
            pytest.skip(f"no {machine.kernel}; it comes from Debian 12's packages")
        self.lab, self.machine, self.build = lab, machine, machine.build
        self.root = lab.folder / "root"
        self.install(ROOT / "tests/vm/init", "init")
        self.install_program(machine.system / "bin/busybox")
        (self.root / "bin/sh").symlink_to("busybox")
        self.install_program(self.build / "profagent")
        self.install_program(self.build / "profview")

    def place(self, target):
        path = self.root / str(target).lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, target, text):
        self.place(target).write_text(text)

    def install(self, source, target):
        shutil.copy(source, self.place(target))

    def install_program(self, source, target=None):
        """With the libraries that it needs. The default is to put it on the PATH."""
        self.install(source, target or f"bin/{source.name}")
        libraries = Path("lib", self.machine.triplet)
        for need in needs_of(source):
            name = Path(need).name
            place = need if need.startswith("/") else libraries / name
            folders = (self.machine.system / top / libraries for top in ("", "usr"))
            found = next(f / name for f in (*folders, source.parent) if (f / name).exists())
            if not self.place(place).exists():
                self.install_program(found, place)

    def install_python(self, *modules):
        """Debian's, as python3. With -S it needs only the modules that the job imports."""
        (library,) = (file.parent for file in self.machine.system.glob("usr/lib/python3.*/os.py"))
        self.install_program(self.machine.system / "usr/bin" / library.name, "usr/bin/python3")
        for pattern in (
            "os",
            "encodings/__init__",
            "encodings/aliases",
            "encodings/utf_8",
            *modules,
        ):
            for file in library.glob(f"{pattern}.py"):
                self.install(file, file.relative_to(self.machine.system))

    def boot(self, script):
        """Runs the script as root. Returns its output by the name of each `section`."""
        self.write("script", script)
        pack = "find . | cpio --quiet -o -H newc >../image"
        self.lab.run("sh", "-c", pack, cwd=self.root).check_returncode()
        console = self.lab.run(
            *self.machine.qemu.split(),
            *["-accel", "tcg", "-m", 1024, "-nic", "none", "-display", "none", "-no-reboot"],
            *["-serial", "stdio", "-kernel", self.machine.kernel],
            *["-initrd", self.lab.folder / "image", "-append"],
            f"console={self.machine.console} quiet panic=-1 cryptomgr.notests",
            timeout=BOOT_DEADLINE,
        )
        parts = re.split(r"^=== (.*)\n", console.stdout.replace("\r", ""), flags=re.MULTILINE)
        sections = dict(zip(parts[1::2], parts[2::2]))
        assert "done" in sections, console.stdout[-8000:] + console.stderr
        return sections
