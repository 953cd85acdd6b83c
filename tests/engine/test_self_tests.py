"""A specialist that tests itself: quantised if it passes so, else in f32, else refused."""

from pathlib import Path

import numpy as np
import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import predictors
from desktop_vlm.engine.messages import Predict, Predicted
from desktop_vlm.errors import ModelError
from desktop_vlm.families.siglip2 import Siglip2
from desktop_vlm.families.siglip2_types import EmbeddingQuery
from desktop_vlm.models import store
from tests.support import siglip

RIGHT = np.load(Path(__file__).parents[1] / "reference" / "siglip.npz")["small/texts"][0]
QUERY = EmbeddingQuery(texts=siglip.SMALL_TEXTS[:1])


@pytest.mark.parametrize(("tolerance", "trials"), [(0.1, 1), (1e-4, 2), (-1, 2)], ids=["quantised", "f32", "refused"])
def test_the_verdict_is_obeyed_and_kept_for_the_next_child(tmp_path, monkeypatch, tolerance, trials):
    bundle, tried = store.get(siglip.write_small(tmp_path / "siglip"), Cancel()), []

    def self_test(predictor, run):
        tried.append(np.abs(predictor.predict(QUERY, run).texts[0].vector - RIGHT).max())
        if tried[-1] > tolerance:
            raise ModelError("It is wrong.")

    def error_in_a_new_child():
        events = []
        monkeypatch.setattr(predictors, "_loaded", {})
        predictors.predict(Predict((bundle,), "cpu", QUERY), Cancel(), events.append)
        (result,) = [each.found for each in events if isinstance(each, Predicted)]
        return np.abs(result.texts[0].vector - RIGHT).max()

    monkeypatch.setattr(Siglip2, "self_test", self_test)
    for _ in range(2):
        if tolerance < 0:
            with pytest.raises(ModelError, match="It is wrong"):
                error_in_a_new_child()
        else:
            assert error_in_a_new_child() == tried[-1] <= tolerance
        assert len(tried) == trials
