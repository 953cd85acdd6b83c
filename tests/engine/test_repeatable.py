"""At 8 bits, a first question's answer does not depend on what the engine did before."""

from dataclasses import replace

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import Ask, Token
from desktop_vlm.types import Message
from tests.support import pictures
from tests.support.engines import open_engine
from tests.support.tiny_families import write_model

IMAGES = {"one": pictures.noise(1, (200, 200)), "two": pictures.noise(2, (200, 200))}


def odds(engine, picture, question):
    ask, events = Ask([Message("user", question, [picture])], 0, "high", images=IMAGES), []
    engine.answer(replace(ask, sampling=Sampling(6)), Cancel(), events.append)
    return [event.log_probability for event in events if isinstance(event, Token)]


@pytest.mark.parametrize("name", ["smolvlm", "qwen3-vl", "qwen3.5", "blip2-opt"])
@pytest.mark.parametrize("question", ["What is there?", "Describe this image."])
def test_to_the_last_bit(tmp_path, name, question):
    engine = open_engine(write_model(name, tmp_path / name), precision="int8")
    first = odds(engine, "one", question)
    for before in ([], [("one", "What else?")], [("two", question)], [("two", question), ("one", "")]):
        for earlier in before:
            odds(engine, *earlier)
        assert odds(engine, "one", question) == first, before
