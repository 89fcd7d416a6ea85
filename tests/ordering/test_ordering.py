"""The ring's real code on weak memory: whole, and with each of its steps left out."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import DEADLINE, ROOT

FORMAT, WRITER = "include/ring_format.h", "agent/ring/writer.c"
READER, POLL = "viewer/input/ring_reader.c", "viewer/input/source.c"
TORN, EARLY_HEARTBEAT, EARLY_END = "torn copy", "heartbeat ahead", "end ahead"
BEAT = "    uint64_t heartbeat = ring_heartbeat(reader->live);\n"
STATE = "    run->state = ring_state_of(reader->fd, reader->live);\n"
AFTER_READING = "    if (run->is_broken) {\n"
PUBLISH = "    ring_publish(writer->header, writer->head);\n"


def relaxed(access, order):
    return {f"{access}, __ATOMIC_{order})": f"{access}, __ATOMIC_RELAXED)"}


# The file, the changes to its text, and the fault that must then be found.
OMISSIONS = {
    "advancing oldest": (FORMAT, {"ring_store(&header->oldest, oldest);": ""}, TORN),
    "the writer's fence": (FORMAT, {"__atomic_thread_fence(__ATOMIC_RELEASE);": ""}, TORN),
    "the reader's fence": (FORMAT, {"__atomic_thread_fence(__ATOMIC_ACQUIRE);": ""}, TORN),
    "the second look at oldest": (
        READER,
        {"!ring_copy_is_whole(reader->live, position)": "0"},
        TORN,
    ),
    "releasing head": (FORMAT, relaxed("&header->head, head", "RELEASE"), TORN),
    "acquiring head": (FORMAT, relaxed("&header->head", "ACQUIRE"), TORN),
    "records before head": (
        WRITER,
        {
            PUBLISH: "",
            "    memcpy(": "    ring_publish(writer->header, writer->head + records.size);memcpy(",
        },
        TORN,
    ),
    "releasing heartbeat": (FORMAT, relaxed("heartbeat, time", "RELEASE"), EARLY_HEARTBEAT),
    "acquiring heartbeat": (FORMAT, relaxed("&header->heartbeat", "ACQUIRE"), EARLY_HEARTBEAT),
    "heartbeat before head": (
        POLL,
        {BEAT: "", AFTER_READING: BEAT + AFTER_READING},
        EARLY_HEARTBEAT,
    ),
    "releasing end": (FORMAT, relaxed("&header->end, end", "RELEASE"), EARLY_END),
    "acquiring end": (FORMAT, relaxed("&header->end", "ACQUIRE"), EARLY_END),
    "end before head": (POLL, {STATE: "", AFTER_READING: STATE + AFTER_READING}, EARLY_END),
}


def check(folder):
    """Returns what any run met. Files in `folder` stand in for the project's."""
    program = folder / "check_ring"
    options = ["-std=gnu11", "-D_GNU_SOURCE", "-ffunction-sections", "-Wl,--gc-sections"]
    options += [f"-I{path}" for path in (folder, folder / "include", ROOT, ROOT / "include")]
    sources = [*Path(__file__).parent.glob("*.c"), ROOT / "common/clock.c", ROOT / "common/alloc.c"]
    subprocess.run(["cc", *options, *sources, "-o", program], check=True)
    states, *sights = subprocess.check_output(program, text=True, timeout=DEADLINE).splitlines()
    print(f"{states} states: {sights}")
    return sights


def test_no_order_that_weak_memory_allows_misleads_a_reader(tmp_path):
    assert check(tmp_path) == ["overtaken", "lost some", "read all"]


@pytest.mark.parametrize("step", OMISSIONS)
def test_leaving_a_step_out_is_caught(tmp_path, step):
    name, changes, fault = OMISSIONS[step]
    text = (ROOT / name).read_text()
    for old, new in changes.items():
        assert text.count(old) == 1, f"{name} has changed; find the step in it anew"
        text = text.replace(old, new)
    shutil.copytree(ROOT / "include", tmp_path / "include")  # these find each other by folder
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    assert any(fault in sight for sight in check(tmp_path))
