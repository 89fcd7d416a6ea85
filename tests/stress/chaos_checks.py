"""The promises that each round of chaos must keep. Each check raises a Fault."""

import json
import re
import subprocess
import termios
from collections import Counter
from pathlib import Path
from signal import SIGINT, SIGKILL, Signals

import chaos_traces as traces
from chaos_stage import FATAL, VIEWER, Fault, Stage


def signals_for_job(stage: Stage) -> set[Signals]:
    return stage.sent["job"] | (stage.sent["wrapper"] & FATAL) - {SIGKILL}


def was_never_forked(stage: Stage) -> bool:
    """The command descends from both, so a kill in their first instant comes too soon for it."""
    if stage.job_said or "wrapper" not in stage.started:
        return False
    return SIGKILL in stage.sent["agent"] | stage.sent["wrapper"] and not stage.rings()


def check_job_outcome(stage: Stage) -> None:
    stage.expect(lambda: stage.job_is_over, "the job does not end")
    last = stage.job_said.strip().rpartition("\n")[2]
    if "harm" in stage.job_said:
        raise Fault(f"the job says {last}")
    if was_never_forked(stage):
        stage.tally["commands that the agent did not live to fork"] += 1
    elif not last.startswith("done") and not signals_for_job(stage) & FATAL:
        raise Fault("the job died of no signal of ours")
    elif last.startswith("done") and last != "done 0" and not stage.sent["job"]:
        raise Fault("a wait of the job's was interrupted")


def check_signals_passed_on(stage: Stage) -> None:
    passed_on = Counter(re.findall(r"passed on (\w+)", stage.log_of("wrapper")))
    if extra := passed_on - stage.sent_to_wrapper:
        raise Fault(f"the wrapper passed on more than it was sent: {dict(extra)}")
    stage.tally["signals passed on to the job"] += passed_on.total()


def check_agent_ends(stage: Stage) -> None:
    """While its command runs, an agent only ends its profiling."""

    def has_ended() -> bool:
        may_stay = "wrapper" in stage.started and not stage.job_was_told_to_end
        return not stage.is_profiling() if may_stay else not stage.find("agent")

    stage.expect(has_ended, "the agent does not end")


def check_no_probes(stage: Stage) -> None:
    stage.expect(lambda: not stage.has_probes(), "a probe is left")


def check_no_objects(stage: Stage) -> None:
    stage.expect(
        lambda: not any(traces.exists(*each) for each in stage.objects), "a BPF object is left"
    )
    stage.tally["BPF objects seen, and then seen gone"] += len(stage.objects)


def check_no_processes(stage: Stage) -> None:
    stage.expect(lambda: not traces.processes_in(stage.folder), "a process is left")


def check_statuses(stage: Stage) -> None:
    """Failing is right only for one that has lost what it works on."""
    if "the agent died" in stage.log_of("wrapper") and SIGKILL not in stage.sent["agent"]:
        raise Fault("the agent died of no signal of ours")
    for role, process in stage.started.items():
        signals = stage.sent[role] | (stage.sent["job"] if role == "wrapper" else set())
        allowed = {0, *(-each for each in signals), *(128 + each for each in signals)}
        is_bereft = bool(stage.sent["job"] & FATAL) or SIGKILL in stage.sent["recorder"]
        if role == "wrapper":  # Python exits with 1 when it is interrupted as it starts
            is_bereft = was_never_forked(stage) or SIGINT in signals_for_job(stage)
        if is_bereft or (role == "viewer" and not stage.rings()):
            allowed.add(1)
        if process.wait() not in allowed:
            raise Fault(f"the {role} ended with status {process.returncode}")


def check_terminal(stage: Stage) -> None:
    is_restored = termios.tcgetattr(stage.terminal) == stage.terminal_modes
    if not is_restored and SIGKILL not in stage.sent["viewer"]:
        raise Fault("the terminal is not as it was")


def open_file(stage: Stage, path: Path) -> int:
    """Returns how many samples it accounts for."""
    command = [VIEWER, path, "--print", "health", "--json"]
    result = subprocess.run([*map(str, command)], capture_output=True, timeout=60, text=True)
    if result.returncode or (health := json.loads(result.stdout))["damaged"]:
        raise Fault(f"{path.name} does not open: {result.stderr.strip()}")
    stage.tally["rings opened" if path.suffix == ".ring" else "recordings opened"] += 1
    return int(health["samples"] + health["lost"])


def check_files(stage: Stage) -> None:
    totals = {ring.suffix[1:]: open_file(stage, ring) for ring in stage.rings()}
    for path in stage.folder.glob("*.prof"):
        writer = "recorder" if path.stem == "agent" else "viewer"
        totals[writer] = open_file(stage, path)
    if "view it with" not in stage.log_of("agent"):
        return
    if "ring" not in totals:
        raise Fault("the ring is gone")
    is_whole = stage.plan.records and SIGKILL not in stage.sent["recorder"]
    if is_whole and totals.get("recorder") != totals["ring"]:
        raise Fault(f"the recording and the ring differ in samples: {totals}")
