"""A few rounds of `make chaos`, and that each of its checks can fail."""

import dataclasses
import os
import signal
import sys
import termios
from contextlib import closing

import pytest

from harness import ROOT

sys.path.append(str(ROOT / "tests/stress"))
import chaos_checks as checks  # noqa: E402
from chaos_plan import Plan  # noqa: E402
from chaos_round import await_running  # noqa: E402
from chaos_stage import Fault, Stage  # noqa: E402

CALM = Plan("attach", ("--max-overhead", "100"), True, "screen", "profiler", ())


@pytest.mark.lengthy
def test_a_few_rounds_keep_every_promise(lab):
    result = lab.run(sys.executable, ROOT / "tests/stress/chaos.py", "--rounds", 6, timeout=300)
    assert result.returncode == 0 and " 6 rounds\n" in result.stdout, result.stdout + result.stderr


def assert_fails_now(stage, check, words):
    stage.patience = 0.1
    with pytest.raises(Fault, match=words):
        check(stage)
    del stage.patience


def test_whatever_is_left_crashed_or_spoiled_is_noticed(lab):
    with closing(Stage(CALM, lab.folder)) as stage:
        stage.begin()
        await_running(stage)
        stage.expect(lambda: termios.tcgetattr(stage.terminal) != stage.terminal_modes, "no screen")
        stage.expect(lambda: "view it with" in stage.log_of("agent"), "no recorder")
        assert_fails_now(stage, checks.check_no_probes, "a probe is left")
        assert_fails_now(stage, checks.check_no_objects, "a BPF object is left")
        assert_fails_now(stage, checks.check_agent_ends, "does not end")
        assert_fails_now(stage, checks.check_no_processes, "a process is left")
        assert_fails_now(stage, checks.check_terminal, "not as it was")

        for role in ("agent", "viewer"):
            stage.started[role].kill()
        stage.end_job()
        checks.check_no_processes(stage)
        assert_fails_now(stage, checks.check_statuses, "agent ended with status -9")
        checks.check_files(stage)
        recording, (ring,) = lab.folder / "agent.prof", stage.rings()
        recording.write_bytes((ROOT / "tests/formats/v1.prof").read_bytes())
        assert_fails_now(stage, checks.check_files, "differ in samples")
        recording.write_bytes(b"")
        assert_fails_now(stage, checks.check_files, "agent.prof does not open")
        os.truncate(ring, 5000)
        assert_fails_now(stage, checks.check_files, "ring does not open")


def test_a_signal_that_the_wrapper_passes_on_unasked_is_noticed(lab):
    with closing(
        Stage(dataclasses.replace(CALM, start="command", viewer=None), lab.folder)
    ) as stage:
        stage.begin()
        stage.hear_from_job()
        stage.started["wrapper"].send_signal(signal.SIGUSR1)
        stage.expect(lambda: "passed on" in stage.log_of("wrapper"), "no signal came")
        assert_fails_now(stage, checks.check_signals_passed_on, "more than it was sent")


def scribble(lab, stage, job):
    with open(f"/proc/{job}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), b"!", int(stage.job_said.split()[-1]) + 100)


def stop_for_a_while(lab, stage, job):
    """Often enough for one stop to fall inside a wait."""
    for number in range(15):
        os.kill(job, signal.SIGSTOP)
        os.waitpid(job, os.WUNTRACED)
        if not number:
            assert_fails_now(stage, Stage.hear_from_job, "stuck")
        os.kill(job, signal.SIGCONT)
        stage.hear_from_job()


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (scribble, "its data changed"),
        (lambda lab, stage, job: lab.run("sh", "-c", f"kill -CONT {job}"), "signal 18 from"),
        (lambda lab, stage, job: os.kill(job, signal.SIGKILL), "died of no signal of ours"),
        (stop_for_a_while, "interrupted"),
    ],
)
def test_harm_to_the_job_is_noticed(lab, harm, words):
    with closing(Stage(CALM, lab.folder)) as stage:
        stage.start_job("job")
        stage.hear_from_job()
        harm(lab, stage, stage.find("job"))
        for _ in range(2):  # the first may end a step that began before the harm
            stage.hear_from_job()
        stage.end_job()
        with pytest.raises(Fault, match=words):
            checks.check_job_outcome(stage)
