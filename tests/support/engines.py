"""Running the engine in the test's own process, where its logits can be seen."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.engine import Engine
from desktop_vlm.engine.messages import Ask, Load, Planned, Token
from desktop_vlm.models import store
from desktop_vlm.types import Message
from tests.support import pictures, sites
from tests.support.reference import FAMILIES, FAMILY_ARRAYS


def open_engine(folder, device="cpu", precision="f32"):
    """A device that is not here has its graphs run on its runtime's CPU."""
    moved = {precision: tuple(map(sites.here, sites.PAIRS[device, precision]))}
    device = device.removeprefix("other-")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(DEVICES, device, replace(DEVICES[device], precisions=moved))
        return Engine(Load(store.get(folder, Cancel()), device, precision, cache=False), Cancel(), lambda _: None)


@dataclass
class Case:
    """A question that transformers was asked, and what it made of it."""

    ask: Ask
    expected: dict

    def answer(self, engine, begun=(), **options):
        """The prompt's tokens and the answer's."""
        events, sampling = [], Sampling(FAMILIES["tokens"], **options)
        engine.answer(replace(self.ask, sampling=sampling, begun=begun), Cancel(), events.append)
        (plan,) = (event for event in events if isinstance(event, Planned))
        return list(plan.prompt), [event.token for event in events if isinstance(event, Token)]

    def error(self, engine):
        """Of the logits at each step of transformers' own answer, as a share of their size."""
        decoder_state, features = engine.decoder_state, {}

        def look(feature):
            if feature.key not in features:
                features[feature.key] = engine.encode(feature.tile, Cancel())
            return features[feature.key]

        decoder_state.rewind_to_shared_start([])
        logits = [decoder_state.read(engine.prompts.make(self.ask).positions, look, Cancel(), lambda _: None)]
        logits += [decoder_state.step([0], [token], Cancel()) for token in self.expected["tokens"][:-1]]
        return sites.error(np.concatenate(logits)[:, 33:97], FAMILY_ARRAYS[self.expected["logits"]])


def cases(name):
    found = []
    for conversation in FAMILIES["models"][name]:
        images = {str(each): pictures.noise(*each) for each in conversation["pictures"]}
        messages = []
        for expected in conversation["turns"]:
            messages.append(Message("user", expected["question"], [] if messages else list(images)))
            found.append(Case(Ask(list(messages), 0, "high", images=images), expected))
            messages.append(Message("assistant", expected["answer"]))
    return found
