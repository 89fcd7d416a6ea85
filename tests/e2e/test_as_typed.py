"""Options as people, and their shells, write them."""

import json

import pytest

from harness import AGENT, ROOT, VIEWER
from screens import training, write_ring

QUICK_AGENT = (AGENT, "--source", "peek")


def waiters(lab, count):
    return [lab.job("sh", "-c", "echo ready; read x") for _ in range(count)]


def pids_in(health):
    return sorted(process["pid"] for process in health["processes"])


@pytest.mark.parametrize(
    "form",
    [
        "-p|{0}\n{1}\n{2}",
        "-p|  {0} {1}\t{2}\r\n",
        "-p|{0}, {1}, {2}",
        "-p|{0}|{1}|{2}",
        "-p|{0}|-p|{1},{2}|-p|{0}",
    ],
)
def test_both_programs_take_every_pid_of_a_list(lab, form):
    pids = [job.pid for job in waiters(lab, 3)]
    words = form.format(*pids).split("|")
    lab.run(*QUICK_AGENT, *words, "-d", "300ms").check_returncode()
    assert pids_in(lab.health()) == sorted(pids)
    assert pids_in(lab.health(*words, "--last", "300ms")) == sorted(pids)


def test_the_viewer_takes_a_live_ring_only_if_it_has_every_pid(lab):
    first, second = waiters(lab, 2)
    agent = lab.attach(first, "--source", "peek")
    both = lab.health("-p", first.pid, "-p", second.pid, "--last", "300ms")
    assert pids_in(both) == sorted([first.pid, second.pid]) and agent.poll() is None


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--delay|1m30s|-F|100Hz", ["starts in 1m30s", " 100 Hz"]),
        ("--delay|1.5min|-F|1.5 kHz", ["starts in 1m30s", " 1500 Hz"]),
        ("--delay|2 hours 5 min|-F|2k|-d|1m30s", ["starts in 2h05m", " 2000 Hz"]),
        ("--delay|45sec|--delay|45sec|-d|1.5min|--max-overhead|2 %", ["starts in 45.0s"]),
    ],
)
def test_the_agent_reads_times_and_rates_with_their_units(lab, options, said):
    result = lab.run(*QUICK_AGENT, *options.split("|"), "--", "true")
    assert result.returncode == 0 and all(words in result.stderr for words in said), result.stderr


def test_sizes_and_events_may_have_spaces(lab):
    options = "--ring-size", "1 Mi", "-e", "cpu, wall", "-e", "cpu"
    lab.run(*QUICK_AGENT, *options, "--", "true").check_returncode()
    assert json.loads(lab.view("--list", "--json"))["rows"][0]["ring_size"] == 1 << 20
    lab.view("--mode", "wall")


def test_the_viewer_reads_windows_with_their_units(lab):
    write_ring(lab, "job", training())
    top = lab.report("top", "--from", "1s500ms", "--to", "0.05 min")
    assert (top["from"], top["to"]) == (1.5, 3)


def test_the_viewer_s_lists_may_have_spaces_and_add_up(lab):
    recording = ROOT / "tests/formats/v1.prof"
    both = lab.threads(recording, "--pid", "24534,24535")
    assert sorted(both) == [24534, 24535]
    for words in ("--pid|24534\n24535\n", "--tid|24534, 24535", "--pid|24534|--pid|24535"):
        assert lab.threads(recording, *words.split("|")) == both
    host = lab.health(recording)["processes"][0]["host"]
    for hosts in (f"gpu[1-2]\n{host}\n", f"{host} gpu7", f"gpu7, {host}"):
        assert lab.threads(recording, "--pid", "24534-24535", "--host", hosts) == both


@pytest.mark.parametrize(
    ("program", "arguments", "words"),
    [
        (AGENT, "-p|", "no process matched"),
        (AGENT, "-p|1,,2", "not a PID"),
        (AGENT, "-p|1|-d|1m30", "not a time"),
        (AGENT, "-p|1|-F|99.5Hz", "whole rate"),
        (AGENT, "-p|1|-F|99|--rate|100", "--rate is given twice, as '99' and as '100'"),
        (AGENT, "-p|1|-d|1s|-d|2s", "given twice"),
        (AGENT, "-p|1|-o|a.prof|-o|a.svg", "given twice"),
        (AGENT, "--cgroup|/a|--cgroup|/b", "given twice"),
        (AGENT, "--slurm-job|1|--slurm-job|2", "given twice"),
        (VIEWER, "-p|\n", "no process matched"),
        (VIEWER, "--print|top|--print|tree", "given twice"),
        (VIEWER, "-o|a.prof|-o|a.svg", "given twice"),
        (VIEWER, "--grep|a|--grep|b", "given twice"),
        (VIEWER, "--diff|a|--diff|b", "given twice"),
        (VIEWER, "--by|line|--by|thread|--by|library", "given twice for top"),
    ],
)
def test_what_is_ambiguous_or_contradicts_itself_is_refused(lab, program, arguments, words):
    result = lab.run(program, *arguments.split("|"), cwd=lab.folder, timeout=10)
    assert result.returncode == 2 and words in result.stderr, result.stderr
