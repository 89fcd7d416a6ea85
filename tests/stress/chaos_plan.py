"""What a round of chaos does. A seed and a round's number decide all of it but the exact timing."""

import random
from dataclasses import dataclass
from signal import SIGHUP, SIGINT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, Signals
from typing import Optional

PHASES = "start-up", "running", "shut-down"
LONGEST_DELAY = {"start-up": 0.3, "running": 0.3, "shut-down": 0.1}
LONGEST_STOP = 0.3


@dataclass(frozen=True)
class Blow:
    victim: str  # agent, wrapper, recorder, viewer or job
    signal: Signals
    phase: str
    delay: float  # from the phase's start or the last blow, and from when the victim is there
    pause: float = 0  # for which a stop lasts
    sequel: Optional[Signals] = None  # sent to it while it is stopped

    @property
    def is_stop(self) -> bool:
        return self.signal in (SIGSTOP, SIGTSTP)


@dataclass(frozen=True)
class Plan:
    start: str  # attach, command, or viewer for `profview -p`
    options: tuple[str, ...]
    records: bool
    viewer: Optional[str]  # screen, stream or export
    ending: str  # which of job and profiler is asked to end first
    blows: tuple[Blow, ...]


def make_blow(chance: random.Random, victims: list[str]) -> Blow:
    victim, phase = chance.choice(victims), chance.choice(PHASES)
    signals = [SIGKILL, SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGSTOP, SIGSTOP]
    signal = chance.choice(signals + [SIGTSTP] * (victim == "agent"))
    # Each tenfold span is as likely, since the first millisecond has as many steps as the rest.
    delay = LONGEST_DELAY[phase] * 1000 ** -chance.random()
    if signal not in (SIGSTOP, SIGTSTP):
        return Blow(victim, signal, phase, delay)
    sequel = chance.choice([None, None, SIGKILL, SIGTERM])
    return Blow(victim, signal, phase, delay, LONGEST_STOP * chance.random(), sequel)


def make_plan(seed: int, number: int) -> Plan:
    chance = random.Random(f"{seed}/{number}")
    start = chance.choice(["attach"] * 4 + ["command"] * 3 + ["viewer"])
    options = ["--source", chance.choice(["bpf"] * 6 + ["perf", "peek"])]
    options += ["-F", chance.choice(["99", "999"]), "--ring-size", chance.choice(["64K", "1M"])]
    options += ["--max-overhead", chance.choice(["1", "100"])]
    records = start != "viewer" and chance.random() < 0.7
    viewer = chance.choice(["screen", "screen", "stream", "export", None])
    if start == "viewer":
        options, viewer = [], "screen"
    victims = ["agent", "agent", "job"] + ["recorder"] * records + ["viewer"] * bool(viewer)
    victims += ["wrapper"] * (start == "command")
    blows = [make_blow(chance, victims) for _ in range(chance.randint(1, 3))]
    blows.sort(key=lambda blow: PHASES.index(blow.phase))
    ending = chance.choice(["profiler", "profiler", "job"])
    return Plan(start, tuple(options), records, viewer, ending, tuple(blows))
