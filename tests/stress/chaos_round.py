"""One round of chaos, from start to verdict."""

import os
from signal import SIGCONT, SIGKILL, SIGTERM

import chaos_checks as checks
from chaos_plan import Blow
from chaos_stage import Stage


def await_running(stage: Stage) -> None:
    wants_probes = not {"perf", "peek"} & set(stage.plan.options)

    def has_settled() -> bool:
        is_under_way = stage.rings() and (not wants_probes or stage.has_probes())
        return bool(is_under_way or stage.job_is_over or not stage.is_profiling())

    stage.expect(has_settled, "profiling never got under way")


def may_yet_come(stage: Stage, role: str) -> bool:
    if stage.is_ending or not stage.is_profiling():
        return False
    if role == "job":
        return not stage.job_said
    if role == "recorder":
        return "view it with" not in stage.log_of("agent")
    return role not in stage.started and (role == "viewer" or not stage.rings())


def deal(stage: Stage, blow: Blow) -> None:
    victim = blow.victim
    stage.expect(lambda: not may_yet_come(stage, victim) or stage.find(victim), f"no {victim} came")
    stage.pause(blow.delay)
    had_probes = stage.has_probes()
    pid = stage.send(victim, blow.signal)
    if not pid:
        stage.tally["blows that found their victim gone"] += 1
        return
    stage.tally.update(["blows", f"blows to the {victim}", f"blows of {blow.signal.name}"])
    stage.tally.update([f"blows in {blow.phase}"] + ["blows with probes on"] * had_probes)
    if victim == "wrapper" and not blow.is_stop and blow.signal != SIGKILL:
        stage.expect(lambda: stage.job_is_over, "a signal does not reach the job")
    if not blow.is_stop:
        return
    stage.pause(blow.pause)
    if victim != "job" and stage.job_said:
        stage.hear_from_job()
    if blow.sequel:
        stage.send(victim, blow.sequel)
    stage.signal_process(pid, SIGCONT)


def deal_all(stage: Stage, phase: str) -> None:
    for blow in stage.plan.blows:
        if blow.phase == phase:
            deal(stage, blow)


def end_profiler(stage: Stage) -> None:
    if stage.plan.start == "viewer":
        os.write(stage.screen, b"q\n")
    else:
        stage.send("agent", SIGTERM)


def play(stage: Stage) -> None:
    stage.begin()
    deal_all(stage, "start-up")
    await_running(stage)
    deal_all(stage, "running")
    stage.pause(0.05)
    stage.is_ending = True
    if stage.plan.ending == "job":
        stage.end_job()
    else:
        end_profiler(stage)
    deal_all(stage, "shut-down")
    checks.check_agent_ends(stage)
    stage.hear_from_job()
    checks.check_no_probes(stage)
    checks.check_no_objects(stage)
    stage.end_job()
    if stage.plan.viewer == "screen":
        os.write(stage.screen, b"q\n")
    checks.check_no_processes(stage)
    checks.check_job_outcome(stage)
    checks.check_signals_passed_on(stage)
    checks.check_statuses(stage)
    checks.check_terminal(stage)
    checks.check_files(stage)
