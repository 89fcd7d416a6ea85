"""What the peek source costs, beside the other profilers that only read a job's memory."""

from results import Sheet
from rig import AUSTIN, FAST_RATE, NONBLOCKING_PY_SPY, PEEK, RATE, costs_per_sample


def peek_at(sheet: Sheet, rate: int, seconds: int) -> None:
    peers = AUSTIN, NONBLOCKING_PY_SPY
    costs = costs_per_sample(sheet, (PEEK, *peers), rate, seconds)
    for peer in peers:
        sheet.at_most(
            f"against {peer.name}", costs[PEEK].microseconds / costs[peer].microseconds, 1
        )


def peek_per_sample(sheet: Sheet) -> None:
    peek_at(sheet, RATE, 15)


def peek_per_sample_fast(sheet: Sheet) -> None:
    peek_at(sheet, FAST_RATE, 8)


CASES = [peek_per_sample, peek_per_sample_fast]
