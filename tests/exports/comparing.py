"""Holding an export to what transformers made of the model that it came from."""

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.engine import Engine
from desktop_vlm.engine.messages import Load
from desktop_vlm.models import store
from tests.support.engines import cases


def start(model, device="cpu", precision="auto"):
    bundle = store.get(model, Cancel(), precision=precision)
    return Engine(Load(bundle, device, bundle.export.precision, cache=False), Cancel(), lambda _: None)


def first_error(engine, model):
    return cases(model)[0].error(engine)


def require_as_transformers(engine, model):
    """Of a question, its follow-up and the last case: tokens; of that also logits, and of the first, beams."""
    first, follow_up, *_, last = cases(model)
    for case in (first, follow_up, last):
        assert case.answer(engine) == (case.expected["prompt"], case.expected["tokens"])
    assert last.error(engine) < 1e-4
    search = first.expected["searches"][0]
    assert first.answer(engine, **search["options"])[1] == search["tokens"]
