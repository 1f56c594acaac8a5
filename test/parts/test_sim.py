"""A quick run of the simulation, under the sanitizers. `make sim` is the long one."""

import re

import pytest

from lab import ROOT
from lab.burstd import run

SIM = [ROOT / "build/san/sim"]
ONCE_FAILED = [1015, 1923, 2251, 4438, 6180, 7154, 8939]


@pytest.mark.parametrize(
    "first, count, hours",
    [(1, 12, 2), (45, 6, 2), *((seed, 1, 1) for seed in ONCE_FAILED), (100, 1, 22)],
)
def test_rules_hold(first, count, hours):
    summary = run(first, count, hours, program=SIM).stdout
    assert re.match(r"0 of \d+ seeds failed; [1-9]\d* purchases, [1-9]\d* removals", summary)


def test_a_seed_replays_exactly():
    assert (
        run(7, 1, 2, program=SIM).stderr
        == run(7, 1, 2, program=SIM).stderr
        != run(8, 1, 2, program=SIM).stderr
    )
