"""Runs a few seeded mutations of each good input. `scripts/fuzz` is the long form."""

import gc
import random

import pytest

from tests.fuzz.targets import TARGETS, WORDS

# Long runs found these inputs.
REGRESSIONS = {
    "backups": [b"\x0b\xa3\x81b\x81`"],
    "features": [b"7\t64\t48\t1\tAAAAAAAAAAAAAAAAAAAAAA==\t"],
}


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(data))
        new = rng.choice(
            [b"", rng.randbytes(1), rng.choice(WORDS), data[rng.randint(0, start) : start]]
        )
        data = data[:start] + new + data[start + rng.choice([0, 1, 5]) :]
    return data


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # A target's catalogue is never closed.
@pytest.mark.parametrize("name", TARGETS)
def test_any_input_gives_a_result_or_a_clear_error(name, tmp_path):
    (run, seeds), rng = TARGETS[name](tmp_path), random.Random(0)
    for data in [*seeds, *REGRESSIONS.get(name, [])]:
        run(data)
    for _ in range(100 if name == "backups" else 3000):
        run(mutated(rng.choice(seeds), rng))
    del run
    gc.collect()
