"""An agent that does not get the time that it needs."""

import signal

import pytest

from harness import JOBS, paused, read_line, running, schedstat, share, wait_for

RATE = 1999


def let_compute(job, seconds):
    until = schedstat(job)[0] + seconds
    wait_for(lambda: schedstat(job)[0] > until, "the job to run")


@pytest.mark.alone
def test_it_lowers_its_rate_says_so_keeps_shares_and_recovers(lab):
    job = paused(lab.job(JOBS / "native", "lopsided", 7_300_000))
    agent = lab.attach(job, "-F", RATE, "-e", "cpu")
    with running(job) as spent:
        lab.gather(RATE // 2)
        paused(agent)
        let_compute(job, 1.5)  # three times what its buffer holds
        agent.send_signal(signal.SIGCONT)
        said = read_line(agent.stderr)
        assert "lowered the rate" in said and "fall behind" in said
        assert lab.health()["rate"] < RATE / 1.4
        wait_for(lambda: lab.health()["rate"] == pytest.approx(RATE, abs=1), "the rate to recover")
    lab.stop(agent)

    health, stacks = lab.health(), lab.stacks()
    assert health["lost"] == 0 and health["samples"] < 0.8 * RATE * spent.held
    assert health["thinned_ticks"] > RATE / 4
    assert 0.85 * spent.charged < sum(s.count for s in stacks) / RATE < 1.15 * spent.held
    assert share(stacks, lambda s: "early_phase" in s.frames) == pytest.approx(0.3, abs=0.06)


@pytest.mark.alone
def test_what_it_has_no_room_for_at_all_is_counted(lab):
    job = paused(lab.job(JOBS / "native", "recurse", 30_000))  # the largest kind of sample
    agent = paused(lab.attach(job, "-F", 999, "-e", "cpu"))
    with running(job) as spent:
        let_compute(job, 4)
    agent.send_signal(signal.SIGCONT)
    summary = lab.stop(agent)

    health = lab.health()
    lost = health["lost"]
    # The largest buffer is full after 1,030 ticks, with a standard deviation of 200.
    assert lost == health["dropped"] > 0.4 * 999 * spent.charged and f" {lost:,} lost" in summary
    assert "the agent dropped" in lab.run(lab.viewer_program, "-f", "folded").stderr
    # Each tick is kept, thinned or lost, so chance plays no part in their sum. The clock swings
    # up to 10% about its rate, and stays where it was while the agent is stopped. One more percent
    # is 40 ticks, for those that fall between the job's turns on a core.
    ticks = health["samples"] + health["thinned_ticks"] + lost
    print(f"{ticks} ticks in {spent}")
    assert 0.89 * spent.charged < ticks / 999 < 1.11 * spent.held
