"""Each fuzz target on its corpus, and on seeded changes to it. `make fuzz` is the long run."""

import pytest

from lab import ROOT
from lab.burstd import run

CORPORA = sorted((ROOT / "test/fuzz/corpus").iterdir())


@pytest.mark.parametrize("corpus", CORPORA, ids=lambda path: path.name)
def test_properties_hold(corpus):
    files = sorted(corpus.iterdir())
    result = run(500, *files, program=[ROOT / "build/san/fuzz"], env={"FUZZ_TARGET": corpus.name})
    assert result.stdout == f"{501 * len(files)} inputs\n"
