"""No job can crash, hang or bloat the agent by what it does to itself."""

import os
import random
import struct
from pathlib import Path

import pytest

from harness import SANITIZED, python_in, share, wait_for
from misdeeds import LIBRARY, MIB, attach, check_recovery, entry, every_source, kibibytes, start

GIB = 1 << 30
SYMTAB, NOTE, DYNSYM, GNU_HASH = 2, 7, 11, 0x6FFFFFF6
SECTION_SIZE, TYPE, OFFSET, SIZE = 64, 4, 24, 32


@pytest.fixture
def sanitized_agent(lab):
    lab.agent_program = SANITIZED / "profagent"


def endure(lab, job, source, samples=150):
    agent = attach(lab, job, source)
    lab.gather(samples)
    check_recovery(lab, job, agent)
    return lab.stacks("--all-frames")


@pytest.mark.usefixtures("sanitized_agent")
@pytest.mark.parametrize(
    ("source", "python"), [("bpf", "python3.13"), ("perf", "python3.10"), ("peek", "system")]
)
def test_a_chain_of_frames_that_loops_is_cut_and_marked(lab, source, python):
    stacks = endure(lab, start(lab, "loop", python=python_in(python)), source, 30)
    looped = [stack for stack in stacks if stack.has("inner (victim")]
    assert looped and all(s.frames[0] == "[truncated]" and len(s.python) <= 640 for s in looped)


@pytest.mark.usefixtures("sanitized_agent")
@pytest.mark.parametrize(
    ("source", "python"), [("bpf", "python3.10"), ("perf", "system"), ("peek", "python3.13")]
)
def test_a_job_may_scribble_on_its_interpreter(lab, source, python):
    stacks = endure(lab, start(lab, "scribble", python=python_in(python)), source, 300)
    assert any(stack.has("inner (victim") for stack in stacks)


@pytest.mark.parametrize("source", ["bpf", "peek"])
def test_a_stack_of_vast_code_objects_is_read_only_in_part(lab, source):
    stacks = endure(lab, start(lab, "vast_code"), source, 10)
    assert any(stack.has("[unknown]") and stack.has("bottom (") for stack in stacks)


def sections(image, *kinds):
    (table,), (count,) = struct.unpack_from("Q", image, 40), struct.unpack_from("H", image, 60)
    places = range(table, table + count * SECTION_SIZE, SECTION_SIZE)
    return [at for at in places if struct.unpack_from("I", image, at + TYPE)[0] in kinds]


def write_malformed(folder):
    """Copies of the library whose code is whole. The vast ones are all but empty on disk."""
    original = LIBRARY.read_bytes()
    (table,) = struct.unpack_from("Q", original, 40)

    def write(changes, size=0):
        image, path = bytearray(original), folder / f"lib{len(os.listdir(folder))}.so"
        for at, form, value in changes:
            struct.pack_into(form, image, at, value)
        path.write_bytes(image)
        os.truncate(path, max(size, len(image)))
        return path

    def into_a_hole(*kinds):
        return [
            (at + field, "Q", value)
            for at in sections(original, *kinds)
            for field, value in ((OFFSET, MIB), (SIZE, 48 * GIB))
        ]

    no_hash = [(at + TYPE, "I", 1) for at in sections(original, GNU_HASH)]
    yield write([(60, "H", 0), (table + SIZE, "Q", 1 << 28)], 50 * GIB)  # that many sections
    yield write([(56, "H", 0xFFFF), (table + 44, "I", 1 << 29)], 50 * GIB)  # and segments
    yield write(into_a_hole(NOTE), 50 * GIB)
    yield write(into_a_hole(DYNSYM) + no_hash, 50 * GIB)
    yield write(into_a_hole(SYMTAB), 50 * GIB)
    yield write([], 8 << 40)
    chance, code_page = random.Random(1), entry() // 4096
    places = [at for at in range(4, len(original) - 4, 4) if at // 4096 != code_page]
    places = [at for at in places if any(original[at - 4 : at + 8])]
    values = [0, 1, 0x7F, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF]
    for _ in range(30):
        yield write((at, "I", chance.choice(values)) for at in chance.sample(places, 40))


@pytest.mark.usefixtures("sanitized_agent")
@every_source
def test_malformed_and_vast_files_cost_only_their_own_names(lab, source):
    folder = lab.folder / "closed"  # to the ring's reader, so that the agent reads the symbols
    folder.mkdir(mode=0o700)
    lab.environment.update(SUDO_UID="61235")
    job = start(lab, "run_files", entry(), *write_malformed(folder))
    agent = attach(lab, job, source)
    maps = Path(f"/proc/{job.pid}/maps")
    wait_for(lambda: maps.read_text().count(str(folder)) > 40, "each file to have run")
    check_recovery(lab, job, agent)
    assert source == "peek" or any(s.has("spin_in_first") for s in lab.stacks("--all-frames"))


@pytest.mark.parametrize(
    ("rule", "times"), [("undefined 50000000", 1), ("remember_state", 250_000)]
)
def test_unwind_rules_cannot_ask_for_memory(lab, rule, times):
    """One names a register that no table has room for; the other saves a state without end."""
    source, program = lab.folder / "rules.c", lab.folder / "rules"
    rules = f".rept {times}\\n.cfi_{rule}\\n.endr"
    source.write_text(f'int main(void) {{ asm("{rules}"); puts("ready"); fflush(0); for (;;); }}')
    lab.run("cc", "-include", "stdio.h", source, "-o", program).check_returncode()
    agent = lab.attach(lab.job(program), "--source", "perf", "-F", 999)
    lab.gather(20)
    assert kibibytes(agent, "VmHWM") < 64 << 10
    lab.stop(agent)
    assert share(lab.stacks("--all-frames"), lambda stack: stack.user[-1] == "main") > 0.9


@pytest.mark.usefixtures("sanitized_agent")
@every_source
def test_a_mapped_file_may_shrink_grow_and_change(lab, source):
    job = start(lab, "shrink", entry(), LIBRARY, lab.folder / "libjob.so")
    assert share(endure(lab, job, source, 300), lambda stack: stack.has("shrink (")) > 0


@every_source
def test_forks_without_pause_fit_under_the_memory_cap(lab, source):
    job = start(lab, "forks", 3000)
    agent = attach(lab, job, source)
    lab.gather(300)
    check_recovery(lab, job, agent)


def test_libraries_that_are_gone_are_let_go(lab):
    job = start(lab, "churn", entry(), LIBRARY)
    agent = attach(lab, job, "bpf", rate=99)
    maps = Path(f"/proc/{agent.pid}/maps")

    def held():
        return {line.split()[5] for line in maps.read_text().splitlines() if ":library" in line}

    early = wait_for(held, "the agent to hold a library")
    wait_for(lambda: not early & held(), "the agent to let go of the first libraries")
    assert kibibytes(agent, "RssAnon") < 64 << 10
    check_recovery(lab, job, agent)
