"""`profagent -- COMMAND` is a wrapper that the job cannot tell from none."""

import contextlib
import fcntl
import os
import resource
import select
import signal
import struct
import sys
import termios
import time
from pathlib import Path
from signal import SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGRTMAX, SIGRTMIN, SIGSTOP, SIGTERM, SIGTSTP

import pytest

from harness import (
    AGENT,
    BUILD,
    DEADLINE,
    JOBS,
    SOURCES,
    ask,
    await_words,
    outcome,
    read_line,
    wait_for,
)

JOB = (sys.executable, "-ISB", SOURCES / "signalled.py")
WRAPPER = (AGENT, "--")
CUES = (SIGTERM, SIGINT, SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
OTHERS = (signal.SIGQUIT, signal.SIGWINCH, signal.SIGALRM, signal.SIGPIPE, SIGCONT, SIGRTMIN)
AS_IN_A_SHELL = {"start_new_session": False, "process_group": 0}
AS_PROCESS_1 = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


def family(pid):
    return [pid, *(each for child in children(pid) for each in family(child))]


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


@pytest.fixture(autouse=True)
def _end_other_groups_too(lab):
    yield
    for process in lab.started:
        with contextlib.suppress(OSError):
            send_to_each(family(process.pid)[::-1] if process.returncode is None else [], SIGKILL)


def start(lab, *command, **options):
    """Returns what it started, once the job is ready and the agent has its recorder."""
    process = lab.start(*command, **options)
    assert read_line(process.stdout) == "ready"
    if AGENT in command:
        await_words(process, "view it with")
    return process


def signals_so_far(stream, pid):
    """What the job has got. A wrapper keeps signals in order, so one more marks their end."""
    os.kill(pid, SIGRTMAX)
    return list(iter(lambda: read_line(stream), "SIGRTMAX"))


def send_to_each(pids, number):
    for pid in pids:
        os.kill(pid, number)


def send_slowly(pid, number):
    """As a sender that is kept from its CPU after the first process."""
    others = family(pid)[1:]
    os.kill(pid, number)
    until = time.monotonic() + 0.08
    while time.monotonic() < until:
        pass
    send_to_each(others, number)


WAYS = {
    "to the process": os.kill,
    "to the group": os.killpg,
    "to all, from the top": lambda pid, number: send_to_each(family(pid), number),
    "to all, from the bottom": lambda pid, number: send_to_each(family(pid)[::-1], number),
    "to all, slowly": send_slowly,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("wrapper", [(), WRAPPER], ids=["alone", "wrapped"])
def test_each_signal_arrives_once(lab, wrapper, way):
    job = start(lab, *wrapper, *JOB)
    others = OTHERS if way in ("to the process", "to the group") else ()
    for number in (*others, *CUES[::-1]):  # a SIGTERM to all ends the profiling
        WAYS[way](job.pid, number)
        assert signals_so_far(job.stdout, job.pid) == [number.name]


@pytest.mark.parametrize("way", ["to the process", "to the group", "to all, from the top"])
def test_a_job_that_makes_a_group_of_its_own_gets_each_signal_once(lab, way):
    job = start(lab, *WRAPPER, *JOB, **AS_IN_A_SHELL)
    assert ask(job, "os.setpgrp(); say('done')") == "done"
    WAYS[way](job.pid, SIGINT)
    assert signals_so_far(job.stdout, job.pid) == ["SIGINT"]


def test_a_burst_brings_no_more_signals_than_were_sent_and_every_real_time_one(lab):
    job = start(lab, *WRAPPER, *JOB)
    for _ in range(200):
        os.killpg(job.pid, SIGHUP)
        assert read_line(job.stdout) == "SIGHUP"
    assert signals_so_far(job.stdout, job.pid) == []
    for _ in range(100):
        os.killpg(job.pid, SIGRTMIN)
        os.kill(job.pid, SIGRTMIN)
    assert signals_so_far(job.stdout, job.pid) == ["SIGRTMIN"] * 200


def test_what_the_job_sends_reaches_its_group_and_its_parent_once(lab):
    script = 'trap "echo the parent got it" USR2; trap : USR1; "$@" <&3 & while :; do wait; done'
    shell = start(lab, "sh", "-c", f"exec 3<&0; {script}", "sh", *WRAPPER, *JOB)
    (wrapper,) = children(shell.pid)
    assert ask(shell, "os.kill(0, signal.SIGUSR1)") == "SIGUSR1"
    assert ask(shell, "os.kill(os.getppid(), signal.SIGUSR2)") == "the parent got it"
    assert signals_so_far(shell.stdout, wrapper) == []


def test_a_terminal_s_signals_arrive_once(lab):
    master, slave = os.openpty()
    job = start(lab, "setsid", "--ctty", *WRAPPER, *JOB, stdin=slave, start_new_session=False)
    os.close(slave)
    size = struct.pack("4H", 20, 70, 0, 0)
    for act, names in (
        (lambda: os.write(master, b"\x03"), ["SIGINT"]),
        (lambda: os.write(master, b"\x1c"), ["SIGQUIT"]),
        (lambda: fcntl.ioctl(master, termios.TIOCSWINSZ, size), ["SIGWINCH"]),
        (lambda: os.close(master), ["SIGHUP", "SIGCONT"]),  # these go to the leader alone
    ):
        act()
        assert [read_line(job.stdout) for _ in names] == names
        assert signals_so_far(job.stdout, job.pid) == []
    assert lab.health()["state"] == "live"


@pytest.mark.parametrize("first", ["pass", "os.setpgrp()"])
def test_in_a_shell_the_job_reads_the_terminal_stops_and_goes_on(lab, terminal, first):
    terminal.enter(*WRAPPER, *JOB, "SIGINT")
    terminal.wait_for("ready$")

    def type_in(line):
        terminal.tmux("send-keys", "-l", line)
        terminal.press("Enter")

    type_in(first)
    # A bare number could also be the end of a PID, wrapped onto a line of its own.
    type_in("say('read', 6 * 7)")
    terminal.wait_for("^read 42$")
    terminal.press("C-z")
    terminal.wait_for(r"Stopped[\s\S]*prompt>")
    type_in("fg; echo status $?")
    type_in("say('read', 7 * 8)")
    terminal.wait_for("^read 56$")
    terminal.press("C-c")
    after = terminal.wait_for("^status 7$").partition("\nread 56\n")[2]
    assert after.count("SIGINT") == 1, after


@pytest.mark.parametrize("stop", [SIGTSTP, SIGSTOP])
def test_it_stops_and_goes_on_with_the_job(lab, stop):
    job = start(lab, *WRAPPER, *JOB, **AS_IN_A_SHELL)
    pid = int(ask(job, "say(os.getpid())"))
    for stopped, continued in ((pid, pid), (pid, job.pid), (-job.pid, job.pid), (pid, -job.pid)):
        os.kill(stopped, stop)
        assert (
            wait_for(
                lambda: os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WNOHANG), "a stop"
            ).si_status
            == stop
        )
        os.kill(continued, SIGCONT)
        assert read_line(job.stdout) == "SIGCONT"
        assert signals_so_far(job.stdout, job.pid) == []


def test_as_process_1_it_lets_the_job_save_its_state_and_reaps_orphans(lab):
    recording = lab.folder / "run.prof"
    outer = start(lab, *AS_PROCESS_1, AGENT, "-o", recording, "--", *JOB, "SIGTERM")
    (first,) = children(outer.pid)
    for number in CUES[1:]:
        os.kill(first, number)
        assert signals_so_far(outer.stdout, first) == [number.name]

    before = children(first)
    assert ask(outer, "say(os.system('sleep 999 &'))") == "0"
    (orphan,) = set(children(first)) - set(before)
    os.kill(orphan, SIGKILL)
    wait_for(lambda: children(first) == before, "the orphan to be reaped")

    os.kill(first, SIGTERM)
    assert outer.communicate(timeout=DEADLINE)[0] == b"SIGTERM\nsaved\n" and outer.returncode == 7
    assert lab.health(recording)["state"] == "finished"
    assert lab.health(recording)["samples"] == lab.health()["samples"]


def test_a_cue_to_every_process_ends_neither_the_profile_nor_its_recording(lab):
    recording = lab.folder / "run.prof"
    job = start(lab, AGENT, "-o", recording, "--", *JOB, "SIGTERM")
    for number in (*OTHERS, *CUES[1:]):
        send_to_each(family(job.pid), number)
        assert signals_so_far(job.stdout, job.pid) == [number.name]
    job.stdin.write(b"while True: pass\n")
    job.stdin.flush()
    lab.gather(20)
    send_to_each(family(job.pid)[::-1], SIGTERM)
    assert job.wait(DEADLINE) == 7
    assert lab.health(recording)["state"] == "finished"
    assert lab.health(recording)["samples"] == lab.health()["samples"]


@pytest.mark.parametrize("number", [SIGTERM, SIGINT, SIGKILL, signal.SIGSEGV])
def test_a_death_by_a_signal_is_one_for_whoever_waits(lab, number):
    def allow_cores():
        hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))

    words = ("sh", "-c", f"ulimit -c 0; kill -{number} $$")
    job = lab.start(*WRAPPER, *words, cwd=lab.folder, preexec_fn=allow_cores)
    end = os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    assert (end.si_code, end.si_status) == (os.CLD_KILLED, number)
    assert lab.run(*AS_PROCESS_1, *WRAPPER, *words).returncode == 128 + number


def test_the_job_starts_with_what_it_would_have_had_alone(lab):
    def arrange():
        signal.pthread_sigmask(signal.SIG_BLOCK, [SIGTERM, signal.SIGUSR1])
        for number in (SIGHUP, SIGINT, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 4096))
        os.dup2(os.open("/dev/zero", os.O_RDONLY), 9)
        os.close(0)

    files = [f"/proc/self/{name}" for name in ("environ", "limits", "oom_score_adj")]
    for words in (
        ("grep", "-E", "Sig(Blk|Ign)|Umask", "/proc/self/status"),
        ("cat", *files),
        ("ls", "/proc/self/fd"),
    ):
        alone, wrapped = (
            lab.run(*wrapper, *words, preexec_fn=arrange, close_fds=False)
            for wrapper in ((), WRAPPER)
        )
        assert (wrapped.returncode, wrapped.stdout) == (0, alone.stdout), wrapped.stderr


def test_what_the_job_closes_is_closed(lab):
    ours, theirs = os.pipe()
    job = start(lab, AGENT, "-o", lab.folder / "run.prof", "--", *JOB, pass_fds=[theirs])
    os.close(theirs)
    job.stdin.write(f"os.close({theirs}); os.close(1)\n".encode())
    job.stdin.flush()
    for end in (ours, job.stdout.fileno()):
        assert select.select([end], [], [], DEADLINE)[0] and os.read(end, 1) == b""
    os.close(ours)
    assert job.poll() is None


@pytest.mark.parametrize("before", [(), AS_PROCESS_1], ids=["plain", "as process 1"])
@pytest.mark.parametrize("blow", [SIGKILL, SIGTERM, SIGSTOP])
def test_the_job_does_not_notice_what_befalls_the_agent(lab, before, blow):
    job = start(lab, *before, *WRAPPER, *JOB, "SIGTERM")
    wrapper = children(job.pid)[0] if before else job.pid
    parent = ask(job, "say(os.getppid())")
    os.kill(children(wrapper)[0], blow)
    if blow != SIGSTOP:
        await_words(job, "the agent died" if blow == SIGKILL else "stopped: ")
    assert ask(job, "say(os.getppid())") == parent
    os.kill(wrapper, SIGTERM)
    assert job.communicate(timeout=DEADLINE)[0] == b"SIGTERM\nsaved\n" and job.returncode == 7


def test_killing_the_agent_does_not_hang_up_on_a_stopped_job(lab):
    job = start(lab, *WRAPPER, *JOB, **AS_IN_A_SHELL)
    pid, agent = int(ask(job, "say(os.getpid())")), children(job.pid)[0]
    os.kill(pid, SIGSTOP)
    wait_for(lambda: state(pid) == "T", "the job to stop")
    os.kill(agent, SIGKILL)
    wait_for(lambda: lab.health()["state"] == "crashed", "the agent to die")
    os.kill(pid, SIGCONT)
    assert signals_so_far(job.stdout, job.pid) == ["SIGCONT"]


def test_with_its_parent_killed_the_job_still_gets_each_signal_once(lab):
    job = start(lab, *WRAPPER, *JOB, "SIGTERM")
    before = children(job.pid)
    os.kill(int(ask(job, "say(os.getppid())")), SIGKILL)
    wait_for(lambda: set(children(job.pid)) - set(before), "another reporter")
    for send in (os.kill, os.killpg):
        send(job.pid, SIGINT)
        assert signals_so_far(job.stdout, job.pid) == ["SIGINT"]
    job.terminate()
    status, said = outcome(job)
    assert status == 1 and "status is unknown" in said


def test_sigterm_to_all_that_are_named_profagent_ends_only_the_profiling(lab):
    job = start(lab, *WRAPPER, *JOB)
    names = {pid: Path(f"/proc/{pid}/comm").read_text() for pid in family(job.pid)}
    send_to_each([pid for pid, name in names.items() if name == "profagent\n"], SIGTERM)
    await_words(job, "stopped: ")
    assert signals_so_far(job.stdout, job.pid) == []


def test_sigkill_to_the_wrapper_ends_the_profiling_and_spares_the_job(lab):
    job = start(lab, *WRAPPER, *JOB)
    os.kill(job.pid, SIGKILL)
    await_words(job, "stopped: ")
    assert lab.health()["state"] == "finished" and ask(job, "say('alive')") == "alive"


def test_a_machine_that_allows_no_profile_does_not_keep_the_command_from_running(lab):
    words, nowhere = ("--", "sh", "-c", "echo ran; exit 7"), {"PROF_DIR": "/proc/rings"}
    result = lab.run(AGENT, *words, env=nowhere)
    assert (result.returncode, result.stdout) == (7, "ran\n")
    assert "runs without a profile: cannot create the folder" in result.stderr
    for wish in (("--source", "peek"), ("-n", "mine"), ("-o", lab.folder / "absent/run.prof")):
        result = lab.run(AGENT, *wish, *words, env=nowhere)
        assert (result.returncode, result.stdout) == (1, "")


def test_a_recording_that_fails_does_not_change_the_status(lab):
    result = lab.run(AGENT, "-o", "/dev/full", "--", "true")
    assert result.returncode == 0 and "does not hold the whole run" in result.stderr


def test_it_waits_for_a_slow_recorder_until_it_is_told_to_end(lab):
    job = start(lab, AGENT, "-o", lab.folder / "run.prof", "--", *JOB)
    agent = children(job.pid)[0]
    recorder = children(agent)[-1]
    os.kill(recorder, SIGSTOP)
    try:
        assert ask(job, "say('over'); os._exit(7)") == "over"
        await_words(job, "the job ended")
        os.kill(agent, SIGTERM)
        wait_for(lambda: children(job.pid) == [agent], "the reporter to end")
        assert job.poll() is None
        job.send_signal(SIGINT)
        assert job.wait(DEADLINE) == 7
    finally:
        os.kill(recorder, SIGCONT)
    job.communicate(timeout=DEADLINE)
    assert lab.health(lab.folder / "run.prof")["state"] == "finished"


def test_without_pidfds_it_works_all_the_same(lab):
    job = start(lab, BUILD / "tools/refuse", "ENOSYS", "pidfd_open", *WRAPPER, *JOB, "SIGHUP")
    job.send_signal(SIGHUP)
    assert job.communicate(timeout=DEADLINE)[0] == b"SIGHUP\nsaved\n" and job.returncode == 7


@pytest.mark.parametrize("source", ["bpf", "perf", "peek"])
@pytest.mark.parametrize("before", [(), AS_PROCESS_1], ids=["plain", "as process 1"])
def test_the_profile_has_the_job_s_orphans_and_none_of_our_processes(lab, before, source):
    script = f"({JOBS}/native recurse 3 &); read line"
    start(lab, *before, AGENT, "--source", source, "--", "sh", "-c", script)

    def names():
        """The latest of each process, since the command has another before its exec."""
        return {each["pid"]: each["process"] for each in lab.health()["processes"]}.values()

    wait_for(lambda: "native" in names(), "the orphan")
    lab.gather(10)
    assert set(names()) == {"sh", "native"}
