"""Many points are evaluated in chunks, which must give what one call gives, however the inputs broadcast."""

import numpy as np
import pytest

from genbounds import catalog
from genbounds.numeric.compiler import backends

SHAPES = [
    ((50,), (50,)),
    ((50,), ()),
    ((), (50,)),
    ((3, 1), (50,)),
    ((50, 1), (1, 3)),
    ((2, 50, 1), (50, 2)),
    ((1,), (9,)),
]


@pytest.mark.parametrize(("of_loss", "of_list"), SHAPES)
@pytest.mark.parametrize("length", [1, 4, 50])
def test_chunks_leave_each_list_whole(monkeypatch, of_loss, of_list, length):
    rng = np.random.default_rng(0)
    inputs = {
        "train_loss": rng.random(of_loss),
        "mi_table": rng.random((*of_list, 2, length)) / 2,
        "weights": [0.3, 0.7],
    }
    whole = catalog.get("cmi_samplewise")(**inputs)
    monkeypatch.setattr(backends, "CHUNK", 8)
    assert np.array_equal(catalog.get("cmi_samplewise")(**inputs), whole)


def test_chunks_keep_infinite_and_extreme_inputs_in_their_places(monkeypatch):
    kl = np.tile([0.0, 5.0, np.inf, 1e-200, 1e200], 8)
    inputs = {"n": np.array([[10], [1000]]), "delta": 0.05, "train_loss": 0.1, "kl": kl}
    whole = catalog.get("pac_bayes_mcallester")(**inputs)
    monkeypatch.setattr(backends, "CHUNK", 4)
    assert catalog.get("pac_bayes_mcallester")(**inputs) == pytest.approx(whole, rel=1e-14)
