"""No job gets a file opened that it could not read itself, nor one that would block its reader."""

import contextlib
import ctypes
import os
import re
import select
import shutil
import signal
import struct
import sys

import pytest

from harness import JOBS, SOURCES, ask
from misdeeds import LIBRARY, MEMORY_CAP, USER, attach, check_recovery, entry, every_source, start
from screens import Viewer
from users import FOR_BPF, after_mounting, as_root_without, as_user, open_to_all

IN_OPEN = 0x20
BUILD_ID = b"\x5e\xee" * 10
GROUP = USER + 1
WITHOUT_MAP_FILES = as_root_without("sys_admin", "checkpoint_restore")


@contextlib.contextmanager
def never_opened(path):
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_CLOEXEC), "rb") as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_OPEN) >= 0
        yield
        assert not select.select([events], [], [], 0)[0], f"{path} was opened"


def names(lab, *ring):
    return {frame for stack in lab.stacks(*ring, "--all-frames") for frame in stack.frames}


def profile(lab, job, source, before=()):
    agent = attach(lab, job, source, before=before)
    lab.gather(50)
    check_recovery(lab, job, agent)
    return names(lab)


@every_source
@pytest.mark.parametrize("before", [(), WITHOUT_MAP_FILES], ids=["root", "by path"])
def test_a_link_in_place_of_a_mapped_file_is_not_followed(lab, source, before):
    """Each is the first file of a file system, so that they have the same inode number."""
    own, secret = lab.folder / "own", lab.folder / "secret"
    script = (
        f"mount --mkdir -t tmpfs none {own} && install -o {USER} {LIBRARY} {own}/lib.so && "
        f"mount --mkdir -t tmpfs none {secret} && install -m 600 {JOBS}/libsecond.so {secret}/a &&"
        f" [ $(stat -c %i {own}/lib.so) = $(stat -c %i {secret}/a) ]"
    )
    case = ("swap_in", entry(), own / "lib.so", "link", "../secret/a")
    job = start(lab, *case, before=[*after_mounting(script), *as_user(USER)])
    outside = shutil.copy(LIBRARY, secret / "a")  # where the same path leads for the agent
    (own / "lib.so").symlink_to("../secret/a")
    with never_opened(f"/proc/{job.pid}/root{secret}/a".encode()), never_opened(outside):
        seen = profile(lab, job, source, before)
    assert "spin_in_other" not in seen
    assert ("spin_in_first" in seen) == (source != "peek" and not before)


def test_a_fifo_in_place_of_a_mapped_file_is_not_opened(lab):
    library = shutil.copy(LIBRARY, lab.folder / "lib.so")
    job = start(lab, "swap_in", entry(), library, "fifo", "")
    with never_opened(library), never_opened(lab.folder / "lib.so (deleted)"):
        assert any(
            name.startswith("lib.so+") for name in profile(lab, job, "perf", WITHOUT_MAP_FILES)
        )


def program(lab, mode):
    path = shutil.copy(JOBS / "native", lab.folder / "closed")
    os.chown(path, 0, GROUP)
    path.chmod(mode)
    return path


@every_source
def test_a_program_that_may_only_be_run_is_not_opened(lab, source):
    path = program(lab, 0o711)
    job = lab.job(*as_user(USER), path, "recurse", 3)
    with never_opened(path):
        agent = lab.attach(job, "--source", source, "-F", 999)
        lab.gather(20)
        said = lab.stop(agent)
        assert "main" not in names(lab)
    assert f"no names for {path}: the process itself may not read that file" in said


@pytest.mark.parametrize("groups", [(), (GROUP,)], ids=["outsider", "member"])
@pytest.mark.parametrize("agent_is", ["root", "capable"])
def test_the_job_s_groups_decide(lab, groups, agent_is):
    """An agent that may not take the job's ids goes by the file's mode."""
    open_to_all(lab)
    job = lab.job(*as_user(USER, groups=groups), program(lab, 0o751), "recurse", 3)
    capable = as_user(USER + 2, (*FOR_BPF, "sys_ptrace", "dac_read_search", "checkpoint_restore"))
    before = capable if agent_is == "capable" else ()
    agent = lab.start_agent(*before, lab.agent_program, "-p", job.pid, "-F", 999, "-e", "cpu")
    (ring,) = lab.rings.iterdir()
    lab.gather(20, ring)
    lab.stop(agent)
    assert ("main" in names(lab, ring)) == bool(groups)


def grant_by_acl_alone(path, user):
    owner, named_user, group, mask, others, nobody = 0x01, 0x02, 0x04, 0x10, 0x20, 0xFFFFFFFF
    entries = [(owner, 7, nobody), (named_user, 5, user), (group, 0, nobody)]
    entries += [(mask, 5, nobody), (others, 0, nobody)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", acl)
    except OSError as error:
        pytest.skip(f"this file system takes no ACL: {error}")


@pytest.mark.parametrize("granted", ["folder", "file"])
@pytest.mark.parametrize("agent_is", ["root", "capable"])
def test_an_agent_that_cannot_use_an_acl_says_so(lab, granted, agent_is):
    open_to_all(lab)
    folder = lab.folder / "shared"
    folder.mkdir()
    library = shutil.copy(LIBRARY, folder)
    grant_by_acl_alone(folder if granted == "folder" else library, USER)
    script = "print('ready', flush=True); input()"
    job = lab.job(*as_user(USER), f"LD_PRELOAD={library}", "/usr/bin/python3", "-c", script)
    capable = as_user(USER + 2, (*FOR_BPF, "sys_ptrace", "dac_read_search"))
    before = capable if agent_is == "capable" else WITHOUT_MAP_FILES
    said = lab.run(*before, lab.agent_program, "-p", job.pid, "-d", "200ms").stderr
    if agent_is == "capable":
        assert f"no names for {library}" in said and "ACL, run the agent as root" in said
    else:
        assert "attached" in said and "no names" not in said


def test_capabilities_in_a_namespace_of_its_own_give_a_job_nothing(lab):
    path = program(lab, 0o711)
    job = lab.job(*as_user(USER), "unshare", "--map-root-user", path, "recurse", 3)
    with never_opened(path):
        assert not any("main" in stack.frames for stack in lab.profile(job, 20))


def test_a_child_that_is_gone_before_the_agent_looks_has_its_names(lab):
    path = program(lab, 0o750)
    script = f"echo ready; read x; timeout 0.3 {path} recurse 3 >/dev/null; echo gone; read x"
    job = lab.job(*as_user(USER, groups=(GROUP,)), "sh", "-c", script)
    agent = lab.attach(job, "-F", 499, "-e", "cpu")
    agent.send_signal(signal.SIGSTOP)
    assert ask(job, "") == "gone"
    agent.send_signal(signal.SIGCONT)
    lab.stop(agent)
    assert "main" in names(lab)


@pytest.mark.parametrize("kind", ["fifo", "link", "closed", "vast"])
def test_a_perf_map_is_read_only_if_it_is_the_job_s_own_and_then_only_its_end(lab, kind):
    other, library = lab.folder / "other", shutil.copy(LIBRARY, lab.folder)
    other.write_text("0 ffffffff secret_name\n")
    os.chown(other, USER, USER)
    # A /tmp of its own, with the test's folder still in it.
    own_tmp = (
        f"cd {lab.folder} && mount -t tmpfs none /tmp && "
        f"mount --mkdir --no-canonicalize --bind . {lab.folder}"
    )
    case = ("perf_map", entry(), library, kind, other)
    job = start(lab, *case, before=[*after_mounting(own_tmp), *as_user(USER)])
    path = f"/proc/{job.pid}/root/tmp/perf-{job.pid}.map".encode()
    with contextlib.nullcontext() if kind == "vast" else never_opened(path):
        seen = profile(lab, job, "bpf")
    assert {name for name in seen if name.endswith("_name")} == (
        {"latest_name"} if kind == "vast" else set()
    )
    (process,) = lab.health()["processes"]
    assert ("no names for its JIT code" in (process["problem"] or "")) == (kind == "closed")


@pytest.mark.parametrize(("name", "is_shown"), [("key", False), ("private.py", True)])
def test_a_private_file_is_shown_as_source_only_if_it_is_called_like_one(lab, name, is_shown):
    (lab.folder / name).write_text("hush = print('ready', flush=True) or input()\n")
    (lab.folder / name).chmod(0o600)
    (lab.folder / "job.py").symlink_to(name)
    lab.attach(lab.job(sys.executable, lab.folder / "job.py"))
    with Viewer(lab) as viewer:
        viewer.wait_for(r"% .*<module> \(job.py")
        viewer.press("/", *"<module", "Enter", "d")
        viewer.wait_for("hush = print" if is_shown else "cannot be read here")


def profile_with_dwarf(lab, edit=lambda assembly: assembly):
    path, assembly = lab.folder / "inlined", lab.folder / "inlined.s"
    flags = ("-O2", "-gdwarf-4", "-dA", "-S")
    lab.run("cc", *flags, SOURCES / "inlined.c", "-o", assembly).check_returncode()
    assembly.write_text(edit(assembly.read_text()))
    lab.run("cc", f"-Wl,--build-id=0x{BUILD_ID.hex()}", assembly, "-o", path).check_returncode()
    job = lab.job(path)
    lab.profile(job, 30)
    job.kill()
    job.wait()
    return path


@pytest.mark.parametrize("is_fifo", [False, True])
def test_a_supplement_to_dwarf_is_opened_only_if_it_is_a_file(lab, is_fifo):
    """All strings are said to lie in the supplement, which is a copy of the program."""
    link = f'.section .gnu_debugaltlink\n.string "more"\n.byte {",".join(map(str, BUILD_ID))}\n'
    path = profile_with_dwarf(
        lab, lambda text: re.sub(r"0xe\s+\S+ \(DW_FORM_strp\)", "0x1f21", text) + link
    )
    more = lab.folder / "more"
    os.mkfifo(more) if is_fifo else shutil.copy(path, more)
    with never_opened(more) if is_fifo else contextlib.nullcontext(), Viewer(lab) as viewer:
        viewer.wait_for("outermost")
        viewer.press("d")
        viewer.wait_for(r"inlined \[unknown\] at" if is_fifo else "inlined middle at")


def test_dwarf_that_would_unpack_to_over_8_gib_gives_no_lines(lab):
    path = profile_with_dwarf(lab)
    assert "inlined.c:" in lab.view("--print", "top", "--by", "line")
    header = lab.folder / "header"
    header.write_bytes(b"ZLIB" + struct.pack(">Q", 9 << 30))
    lab.run("objcopy", "--add-section", f".zdebug_macro={header}", path).check_returncode()
    words = (lab.viewer_program, "--print", "top", "--by", "line")
    result = lab.run("prlimit", f"--data={MEMORY_CAP}", *words)
    assert "outermost" in result.stdout and "inlined.c:" not in result.stdout
