"""The promises that each round of chaos must keep. Each check raises a Fault."""

import json
import subprocess
import termios
from pathlib import Path
from signal import SIGKILL

import chaos_traces as traces
from chaos_stage import FATAL, VIEWER, Fault, Stage


def check_job_outcome(stage: Stage) -> None:
    stage.expect(lambda: stage.job_is_over, "the job does not end")
    last = stage.job_said.strip().rpartition("\n")[2]
    if "harm" in stage.job_said:
        raise Fault(f"the job says {last}")
    if not last and stage.sent["agent"] & FATAL:
        stage.tally["commands that the agent did not live to start"] += 1
    elif not last.startswith("done") and not stage.sent["job"] & FATAL:
        raise Fault("the job died of no signal of ours")
    elif last.startswith("done") and last != "done 0" and not stage.sent["job"]:
        raise Fault("a wait of the job's was interrupted")


def check_agent_ends(stage: Stage) -> None:
    stage.expect(lambda: not stage.find("agent"), "the agent does not end")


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
    job_signals = stage.sent["job"] if stage.plan.start == "command" else set()
    for role, process in stage.started.items():
        signals = stage.sent[role] | job_signals
        allowed = {0, *(-each for each in signals), *(128 + each for each in signals)}
        is_bereft = stage.sent["job"] & FATAL or stage.sent["recorder"] & FATAL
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
    is_whole = stage.plan.records and not stage.sent["recorder"] & FATAL
    if is_whole and totals.get("recorder") != totals["ring"]:
        raise Fault(f"the recording and the ring differ in samples: {totals}")
