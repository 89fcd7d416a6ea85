"""What a job keeps on its stacks, in its environment and on its command line stays there."""

import ctypes
import os
import re
import signal
import struct
from pathlib import Path

import pytest

from harness import AGENT, JOBS, SOURCES, outcome, python_in, read_line, wait_for

# Each has this in it, and is short enough to show if only one word of a stack got out.
MARK = b"zQ7x"
ON_STACK, IN_ENVIRONMENT, IN_OPTION, IN_URL = (f"{MARK.decode()}{n}" for n in range(1000, 1004))


def unpacked(recording):
    """All of a recording's entries, by the format and zstd alone."""
    packed, size, at = b"", 0, 20
    while at < len(recording):
        packed_size, block_size = struct.unpack_from("<II", recording, at)
        packed += recording[at + 12 :][:packed_size]
        size += block_size
        at += 16 + max(packed_size, block_size // 256)
    packed += b"\x01\0\0"  # an empty last block ends the frame
    entries, sized = ctypes.create_string_buffer(size), ctypes.c_size_t
    zstd = ctypes.CDLL("libzstd.so.1")
    assert zstd.ZSTD_decompress(entries, sized(size), packed, sized(len(packed))) == size
    return entries.raw


def as_number(text):
    """The start of a word's bytes as the ring would write them, were it taken for a number."""
    number = int.from_bytes(text, "little")
    return bytes(number >> shift & 0x7F | 0x80 for shift in range(0, 8 * len(text) - 6, 7))


def main_stack(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    start, end = (int(n, 16) for n in re.search(r"(\w+)-(\w+) .*\[stack]", maps).groups())
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return memory.read(end - start)


@pytest.mark.parametrize("source", ["bpf", "perf", "peek"])
def test_no_secret_reaches_the_ring_the_recording_or_the_agents_messages(lab, source):
    file, recording = lab.folder / "secret", lab.folder / "run.prof"
    ring = lab.rings / "profagent.r.ring"
    file.write_text(ON_STACK)
    command = ["env", f"ANY_NAME={IN_ENVIRONMENT}", python_in("python3.12")]
    command += [SOURCES / "secretive.py", file, JOBS / "cuda", "--api-key", IN_OPTION]
    command += [f"--data=https://me:{IN_URL}@127.0.0.1/set"]
    options = ["--source", source, "-n", "r", "--ring-size", "1M", "-F", 499, "-o", recording]
    agent = lab.start(AGENT, *options, "--", *command)
    assert read_line(agent.stdout) == "ready"
    wait_for(lambda: b"sh -c CHILD=" in ring.read_bytes(), "the child")
    lab.gather(100)
    wait_for(lambda: any(stack.has("compute") for stack in lab.stacks()), "the job's stacks")
    stack = main_stack(lab.health()["pid"])
    assert ON_STACK.encode() * 8 in stack and IN_ENVIRONMENT.encode() in stack
    os.killpg(agent.pid, signal.SIGTERM)
    said = outcome(agent)[1]

    for kept in (ring.read_bytes(), unpacked(recording.read_bytes())):
        assert b"--api-key *** --data=https://***@127.0.0.1/set" in kept
        assert MARK not in kept and as_number(ON_STACK.encode()) not in kept
    assert "ANY_NAME=***" in said and MARK.decode() not in said
