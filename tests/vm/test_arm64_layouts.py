"""The agent has one table of Python's offsets, so arm64's compiler must arrive at the same ones."""

import re

import pytest

from guest import ARM64
from harness import SOURCES, python_in

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("version", ["3.8", "3.9", "3.10", "3.11", "3.12", "3.14", "3.15", "3.13t"])
def test_python_s_structures_are_laid_out_as_on_x86_64(lab, version):
    (include,) = python_in(f"conda{version}").parent.parent.glob("include/python3*")
    if not ARM64.kernel.exists():
        pytest.skip("no arm64 packages here; they come from Debian 12")

    def offsets(*compiler):
        folders = [f"-I{include}/{below}" for below in ("", "internal", "internal/mimalloc")]
        source = SOURCES / "python_headers.c.in"
        built = lab.run(*compiler, "-xc", "-O2", "-S", "-DFOR_READING", *folders, source, "-o-")
        assert built.returncode == 0, built.stderr
        return dict(re.findall(r"^\s*offset (\w+) (-?\d+)$", built.stdout, re.MULTILINE))

    native = offsets("cc")
    assert len(native) > 20
    cross = (f"{ARM64.triplet}-gcc", f"--sysroot={ARM64.system}")
    assert offsets(*cross, "-idirafter/usr/include") == native  # 3.8 includes crypt.h
