"""What a case has measured, as lines of a table and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import TypeVar

Contender = TypeVar("Contender")


def interleaved(rounds: int, contenders: Iterable[Contender]) -> Iterator[Contender]:
    """Each goes first in turn, so that a drift of the machine favours none."""
    each = list(contenders)
    for turn in range(rounds):
        first = turn % len(each)
        yield from each[first:] + each[:first]


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


@dataclass
class Series:
    name: str
    unit: str
    values: list[float]
    median: float
    least: float
    most: float
    # The median difference between one round and the next. A smaller one between two series means
    # nothing. None after a single round.
    noise_floor: float | None

    def line(self) -> str:
        text = f"  {self.name:44} {figure(self.median):>10} {self.unit:9}"
        if self.noise_floor is None:
            return text.rstrip()
        spread = f"{figure(self.least)} to {figure(self.most)}"
        return f"{text} {spread:>24} {figure(self.noise_floor):>12} {len(self.values):7}"


HEADING = f"  {'':44} {'median':>10} {'':9} {'spread':>24} {'noise floor':>12} {'rounds':>7}"


@dataclass
class Goal:
    what: str
    value: float
    relation: str
    bound: float
    met: bool

    def line(self) -> str:
        wanted, outcome = f"{self.relation} {figure(self.bound)}", "met" if self.met else "MISSED"
        return f"  => {self.what}: {figure(self.value)}, goal {wanted}: {outcome}"


@dataclass
class Sheet:
    """Prints each result as it comes, since a case takes minutes."""

    case: str
    title: str = ""
    series: list[Series] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def begin(self, title: str) -> None:
        self.title = title
        print(f"\n{self.case}: {title}\n{HEADING}", flush=True)

    def add(self, name: str, unit: str, values: Sequence[float]) -> float:
        """Returns their median."""
        steps = [abs(after - before) for before, after in pairwise(values)]
        spread = min(values), max(values), median(steps) if steps else None
        self.series.append(Series(name, unit, list(values), median(values), *spread))
        print(self.series[-1].line(), flush=True)
        return self.series[-1].median

    def note(self, text: str) -> None:
        self.notes.append(text)
        print(f"  ({text})", flush=True)

    def at_most(self, what: str, value: float, bound: float) -> None:
        self.judge(Goal(what, value, "at most", bound, value <= bound))

    def at_least(self, what: str, value: float, bound: float) -> None:
        self.judge(Goal(what, value, "at least", bound, value >= bound))

    def judge(self, goal: Goal) -> None:
        self.goals.append(goal)
        print(goal.line(), flush=True)
