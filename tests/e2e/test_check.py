"""--check, and the cause and fix that each refusal is given."""

import itertools
import re
import stat
from pathlib import Path

import pytest

from harness import AGENT, BUILD, JOBS, NOBODY, SOURCES, ask, python_in, read_line
from users import (
    FOR_BPF,
    after_mounting,
    as_root_without,
    as_user,
    open_to_all,
    require_plain_sysctls,
    spinner,
)

BTF = Path("/sys/kernel/btf/vmlinux")
IN_DOCKER = after_mounting("mount -t tmpfs none /run && touch /run/.containerenv")


class Checklist:
    """The rows by name, each as one line that starts with its mark."""

    def __init__(self, result):
        assert result.stderr == ""
        self.status, self.text = result.returncode, result.stdout
        joined = re.sub(r"\n {24,}", " ", self.text)
        found = re.findall(r"^  (yes |NO  |    )(.{17}) (.*)", joined, re.MULTILINE)
        self.rows = {name.strip(): f"{mark.strip()} {text}".strip() for mark, name, text in found}
        self.verdict = self.text.splitlines()[-1]

    def __getitem__(self, name):
        return self.rows[name]


@pytest.fixture(autouse=True)
def _for_any_user(lab):
    require_plain_sysctls()
    open_to_all(lab)
    lab.environment.pop("KUBERNETES_SERVICE_HOST", None)


def check(lab, *before, options=(), **popen):
    return Checklist(lab.run(*before, lab.agent_program, "--check", *options, **popen))


def refusal(lab, *before, **popen):
    result = lab.run(*before, lab.agent_program, "--source", "bpf", "--", "echo", "ran", **popen)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
    assert list(lab.rings.iterdir()) == []
    return result.stderr


def test_for_root_all_works_and_the_job_is_described(lab):
    lab.agent_program = BUILD / "sanitized/profagent"
    train = f"{python_in('python3.12')} {SOURCES}/cuda/train.py {JOBS}/cuda"
    launcher = lab.job("sh", "-c", f"{train}; true")
    ask(launcher, "load()")
    (child,) = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    checklist = check(lab, options=("-p", f"{launcher.pid},{child}"))
    assert checklist.status == 0 and checklist.verdict == "Profiling works, with the bpf source."
    assert all(
        checklist[name].startswith("yes") for name in ("bpf", "probes", "ring", "others' jobs")
    )
    assert re.fullmatch(r"yes python\S*: Python 3\.12\.\d+, CUDA", checklist[f"child {child}"])
    assert checklist["Python"].startswith("yes Python 3.12.")
    assert checklist["CUDA"] == f"yes {(JOBS / 'cuda/libcuda.so.1').resolve()}"
    assert "sudo" not in checklist.text and list(lab.rings.iterdir()) == []


def test_an_ordinary_user_is_told_each_way_to_bpf_within_80_columns(lab):
    checklist = check(lab, *as_user(), options=("--source", "bpf"))
    assert checklist.status == 1 and "that source will not do" in checklist.verdict
    assert f"user {NOBODY} lacks CAP_BPF and CAP_PERFMON fix: run it as root" in checklist["bpf"]
    for way in ("sudo setcap", "--cap-add BPF --cap-add PERFMON", "add: [BPF, PERFMON"):
        assert way in checklist.text
    assert max(map(len, checklist.text.splitlines())) < 80


def test_it_names_the_source_that_auto_would_take(lab):
    checklist = check(lab, lab.folder / "refuse", "EPERM", "bpf,perf_event_open", *as_user())
    assert checklist.status == 0 and checklist.verdict == "Profiling works, with the peek source."
    assert checklist["perf"].startswith("NO") and checklist["peek"].startswith(
        "yes but no native frames"
    )
    assert check(lab, *as_user(), options=("-e", "cuda")).status == 1


def test_a_job_that_cannot_be_read_fails_the_check(lab):
    checklist = check(lab, *as_user(capabilities=FOR_BPF), options=("-p", spinner(lab, 0).pid))
    assert checklist.status == 1 and checklist["bpf"].startswith("yes")
    assert "belongs to user 0, not to you fix: run it as root" in checklist["readable"]


def test_an_unsupported_python_is_named_and_does_not_fail_the_check(lab):
    job = lab.job(python_in("python3.7"), "-c", "print('ready', flush=True); input()")
    checklist = check(lab, options=("-p", job.pid))
    assert checklist.status == 0 and re.match(
        r"NO Python .*native stacks only", checklist["Python"]
    )


def test_a_folder_that_is_closed_or_full_fails_the_check(lab):
    lab.rings.chmod(0o755)
    closed = check(lab, *as_user(capabilities=FOR_BPF))
    assert closed.status == 1 and "Permission denied fix: set PROF_DIR" in closed["ring"]
    full = check(lab, *after_mounting(f"mount -t tmpfs -o size=128k none {lab.rings}"))
    assert full.status == 1 and "has only 128 KiB free" in full["ring"]


@pytest.mark.parametrize("job", [("--", "true"), ("--cgroup", "/"), ("-o", "file")])
def test_it_runs_and_records_nothing(lab, job):
    result = lab.run(AGENT, "--check", *job)
    assert (result.returncode, result.stdout) == (2, "") and "--check" in result.stderr


@pytest.mark.parametrize(
    ("answer", "call"),
    [
        *itertools.product(["EPERM", "ENOSYS"], ["bpf", "perf_event_open"]),
        ("EPERM", "process_vm_readv"),
    ],
)
def test_a_seccomp_filter_is_told_from_a_lack_of_privileges(lab, answer, call):
    before = (*IN_DOCKER, lab.folder / "refuse", answer, call)
    checklist = check(lab, *before, options=("--source", "bpf"))
    assert checklist.status == 1 and checklist["seccomp"] == f"a filter refuses {call}"
    row = checklist["new jobs" if call == "process_vm_readv" else "bpf"]
    assert f"filter refuses {call} fix: start the container with --security-opt seccomp=" in row


def test_a_command_that_could_not_be_read_is_never_started(lab):
    said = refusal(lab, lab.folder / "refuse", "EPERM", "process_vm_readv")
    assert "a seccomp filter refuses process_vm_readv" in said


def test_a_filter_that_allows_the_calls_is_not_blamed(lab):
    said = refusal(lab, lab.folder / "refuse", "EPERM", "ptrace", *as_user())
    assert "lacks CAP_BPF" in said and "seccomp" not in said


def test_root_in_a_container_is_given_its_flags_and_never_sudo(lab):
    without = (*IN_DOCKER, *as_root_without("bpf", "perfmon", "sys_admin"))
    flags = "start the container with --cap-add BPF --cap-add PERFMON"
    assert f"root lacks CAP_BPF and CAP_PERFMON here; {flags}" in refusal(lab, *without)
    filtered = (*without, lab.folder / "refuse", "EPERM", "bpf,perf_event_open")
    assert f"a seccomp filter refuses bpf; {flags}" in refusal(lab, *filtered)
    in_pod = refusal(lab, *without, env={"KUBERNETES_SERVICE_HOST": "127.0.0.1"})
    assert "add BPF, PERFMON to the securityContext" in in_pod
    assert "sudo" not in check(lab, *filtered).text


def test_only_the_capability_that_is_missing_is_named(lab):
    assert "lacks CAP_PERFMON;" in refusal(lab, *as_user(capabilities=["bpf"]))
    assert "lacks CAP_BPF;" in refusal(lab, *as_user(capabilities=["perfmon"]))


def test_root_of_a_user_namespace_is_sent_to_the_host(lab):
    said = refusal(lab, "unshare", "--map-root-user")
    assert "a user namespace cannot grant CAP_BPF" in said and "on the host" in said


def test_a_kernel_without_btf_is_named(lab):
    said = refusal(lab, *after_mounting(f"mount -t tmpfs none {BTF.parent}"))
    assert f"there is no {BTF}" in said and "CONFIG_DEBUG_INFO_BTF" in said


def on_kernel(lab, release, signature=None):
    """The words to put before a command, which then sees that release and version signature."""
    library, source = lab.folder / "other_kernel.so", SOURCES / "other_kernel.c"
    lab.run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library).check_returncode()
    words = ["env", f"LD_PRELOAD={library}", f"RELEASE={release}"]
    if signature:
        (lab.folder / "signature").write_text(f"{signature}\n")
        words.append(f"SIGNATURE_FILE={lab.folder}/signature")
    return words


@pytest.mark.parametrize(("upstream", "source"), [("6.1.35", "perf"), ("6.1.36", "bpf")])
def test_ubuntu_s_kernel_is_judged_by_its_signature(lab, upstream, source):
    on_ubuntu = on_kernel(lab, "6.1.0-1020-oem", f"Ubuntu 6.1.0-1020.20-oem {upstream}")
    lab.run(*on_ubuntu, AGENT, "--", "true").check_returncode()
    assert lab.health()["source"] == source
    assert ("BPF reads" in check(lab, *on_ubuntu).rows) == (source == "perf")


def test_an_old_release_is_too_old_only_if_its_vendor_has_not_added_what_bpf_needs(lab):
    on_rhel_8 = (*as_user(), *on_kernel(lab, "4.18.0-553.el8_10.x86_64"))
    assert "lacks CAP_BPF and CAP_PERFMON" in refusal(lab, *on_rhel_8)
    types = lab.folder / "types"
    types.write_bytes(BTF.read_bytes().replace(b"_TYPE_RINGBUF\0", b"_TYPE_NOTHING\0"))
    assert "is too old" in refusal(lab, *after_mounting(f"mount --bind {types} {BTF}"), *on_rhel_8)


@pytest.mark.parametrize("delay", [(), ("--delay", "10ms")])
@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ("bpf.link_create,bpf.raw_tracepoint_open", "cannot attach to the scheduler's tracepoints"),
        ("bpf.iter_create", "cannot run BPF's iterator"),
    ],
)
def test_when_bpf_loads_but_cannot_start_the_next_source_is_taken(lab, calls, words, delay):
    refusing, job = (lab.folder / "refuse", "EPERM", calls), spinner(lab, 0)
    agent = lab.start(*refusing, AGENT, "-p", job.pid, *delay)
    while "using the" not in (line := read_line(agent.stderr)):
        assert "view it with" not in line
    assert "using the perf source" in line and words in line
    lab.gather(5)
    assert lab.health()["source"] == "perf" and any("spin" in s.frames for s in lab.stacks())


def test_on_a_kernel_that_bpf_can_freeze_it_is_used_only_if_named(lab):
    on_6_2 = on_kernel(lab, "6.2.0")
    checklist = check(lab, *on_6_2)
    assert checklist["BPF reads"].startswith("NO") and "can freeze" in checklist["bpf"]
    assert checklist.verdict == "Profiling works, with the perf source."
    assert "can freeze the machine" in lab.run(*on_6_2, AGENT, "--", "true").stderr
    assert lab.health()["source"] == "perf"
    lab.run(*on_6_2, AGENT, "--source", "bpf", "--", "true").check_returncode()
    assert lab.health()["source"] == "bpf"


def test_a_process_that_hidepid_hides_is_not_called_missing(lab):
    hidden = (*after_mounting("mount -t proc -o hidepid=2 proc /proc"), *as_user())
    checklist = check(lab, *hidden, options=("-p", spinner(lab, 0).pid))
    assert (
        "hidepid on /proc hides process" in checklist["readable"]
        and "hidepid" in checklist["/proc"]
    )
    assert "there is no process" in check(lab, *hidden, options=("-p", 2**31 - 1))["readable"]


def test_ones_own_process_that_is_not_dumpable_is_named_so(lab):
    script = "import ctypes; ctypes.CDLL(None).prctl(4, 0); print('ready', flush=True); input()"
    job = lab.job(*as_user(), python_in("system"), "-c", script)
    assert "not dumpable" in check(lab, *as_user(), options=("-p", job.pid))["readable"]


def test_after_a_rejected_program_it_falls_back_and_names_a_private_log(lab):
    # Without this field the programs hold an instruction that no verifier accepts.
    types, logs = lab.folder / "types", lab.folder / "logs"
    types.write_bytes(BTF.read_bytes().replace(b"\0thread_pid\0", b"\0thread_pie\0"))
    logs.mkdir()
    before = after_mounting(f"mount --bind {types} {BTF}")
    result = lab.run(*before, AGENT, "--", "true", env={"TMPDIR": str(logs)})
    (log,), said = logs.iterdir(), result.stderr
    assert result.returncode == 0 and lab.health()["source"] == "perf"
    assert "the kernel rejected a program" in said and f"the log is in {log}\n" in said
    assert "PROG LOAD LOG" in log.read_text() and stat.S_IMODE(log.stat().st_mode) == 0o600


def test_the_soft_limit_on_files_is_raised_but_not_for_the_command(lab):
    assert "limit of 12 open files is too low" in refusal(lab, "prlimit", "--nofile=12:12")
    result = lab.run("prlimit", "--nofile=12:4096", AGENT, "--", "sh", "-c", "ulimit -n")
    assert (result.returncode, result.stdout) == (0, "12\n"), result.stderr
