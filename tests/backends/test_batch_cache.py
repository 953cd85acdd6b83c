"""Sequences that join and leave a batch between steps, against each one read alone."""

import numpy as np
import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from tests.support import sites, tiny_model


@pytest.mark.parametrize("precision", ["f32", "int8"])
def test_sequences_join_leave_and_outgrow_their_room(tiny, precision):
    site, random = DEVICES["cpu"].precisions[precision][1], np.random.default_rng(0)
    decoder = site.open_decoder(sites.build(tiny, "decoder", site.target))

    def embeddings(count):
        return random.normal(size=(count, tiny_model.WIDTH)).astype(np.float32)

    def alone(sequence):
        decoder.rewind(0)
        return decoder.extend(sequence[None], Cancel())[0]

    batch, held = decoder.batch_cache(), []
    joins = {0: [31], 2: [5, 32], 3: [1], 4: [33, 9], 20: [7], 105: [3, 130]}
    keeps = {5: [0, 2, 3, 5], 6: [1, 2, 3], 104: [3], 105: []}
    for step in range(108):
        if step in keeps:
            batch.keep(keeps[step])
            held = [held[row] for row in keeps[step]]
        for length in joins.get(step, ()):
            held.append(embeddings(length))
            alone(held[-1])
            batch.add()
        new = embeddings(len(held))[:, None]
        held = [np.concatenate(each) for each in zip(held, new, strict=True)]
        logits = batch.step(new, Cancel())
        if step < 8 or step > 100:
            assert sites.error(logits, np.stack([alone(each) for each in held])) < 1e-4
