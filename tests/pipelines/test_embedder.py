"""The embedder, through the specialists' child, on small seeded weights."""

from pathlib import Path

import numpy as np
import pytest

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.models import importing, packing, store
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.pipelines.embedder import Embedder, TextTooLong
from desktop_vlm.progress import unreported
from desktop_vlm.worker.specialists import PROCESS, Specialist
from tests.support import siglip

EXPECTED = np.load(Path(__file__).parents[1] / "reference" / "siglip.npz")


@pytest.fixture
def folder(tmp_path):
    yield siglip.write_small(tmp_path / "siglip")
    PROCESS.close()


@pytest.fixture
def requests(monkeypatch):
    """The queries that reach the child."""
    queries, predict = [], PROCESS.predict
    monkeypatch.setattr(
        PROCESS, "predict", lambda request, *rest: queries.append(request.query) or predict(request, *rest)
    )
    return queries


def opened(model, cache=True):
    return Embedder(Specialist.get(model, "auto", cache, unreported, Cancel()))


def test_logits_match_transformers_and_a_tower_is_built_only_when_it_is_needed(folder):
    embedder = opened(folder)
    texts = embedder.texts(siglip.SMALL_TEXTS, Cancel())
    built = embedder.specialist.bundles[0].cache.rglob("graph.onnx")
    assert [each.parent.name.partition("-")[0] for each in built] == ["text_encoder"]
    logits = embedder.logits(embedder.images(siglip.pictures() * 9, Cancel()), texts)
    np.testing.assert_allclose(logits, np.tile(EXPECTED["small/logits"], (9, 1)), atol=0.1)
    assert embedder.images([], Cancel()).shape == embedder.texts([], Cancel(), keep=True).shape == (0, 64)


def test_a_text_that_is_too_long_is_refused_unless_it_may_be_cut(folder):
    embedder, fitting = opened(folder), "x" * (siglip.POSITIONS - 1)
    for long in (fitting + "y", fitting + "y" * 5_000_000):
        np.testing.assert_array_equal(
            embedder.texts([long], Cancel(), may_cut=True), embedder.texts([fitting], Cancel())
        )
        with pytest.raises(TextTooLong, match="23 tokens"):
            embedder.texts(["short", long], Cancel())
    assert np.isfinite(embedder.texts(["half a pair \ud83d"], Cancel())).all()


def test_pictures_and_kept_lists_come_from_the_disk_and_queries_never_reach_it(folder, requests):
    picture = read_picture(siglip.pictures()[0])

    def ask(embedder):
        return np.vstack([embedder.picture(picture, Cancel()), embedder.texts(["a", "b"], Cancel(), keep=True)])

    first = ask(opened(folder, cache=False))
    opened(folder).texts(["a private query"], Cancel())
    assert {each.name for each in paths.cache().iterdir()} == {"graphs"}
    ask(opened(folder))
    requests.clear()
    np.testing.assert_array_equal(ask(opened(folder)), first)
    assert not requests
    feature_files.forget([picture.key])
    ask(opened(folder))
    assert [len(query.images) for query in requests] == [1]


def test_the_space_outlasts_removal_and_import_but_not_other_weights(folder, tmp_path):
    def carried():
        packing.export_model(store.locate(folder), tmp_path / "model.dvlm", Cancel(), unreported)
        return importing.import_model(tmp_path / "model.dvlm", Cancel(), unreported).name

    first = opened(name := carried())
    space, vector = first.space, first.texts(["A Red disc"], Cancel())[0]
    assert vector @ EXPECTED["small/texts"][0] > 0.998
    PROCESS.close()
    assert store.remove(name) and Specialist.installed(name, "auto", True, unreported) is None
    assert opened(carried()).space == space
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    assert opened(carried()).space != space


def test_it_is_not_downloaded_unasked():
    assert Embedder.installed("auto", True, unreported) is None
