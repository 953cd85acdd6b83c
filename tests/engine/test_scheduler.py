"""Questions that arrive together get the answers that they would get alone."""

import io
from collections import defaultdict
from dataclasses import replace

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine import batch
from desktop_vlm.engine.jobs import JobQueue
from desktop_vlm.engine.messages import Done, Failed, Flush, Interrupt, Token, receive
from desktop_vlm.engine.scheduler import Scheduler
from desktop_vlm.errors import Cancelled, DeviceError
from tests.engine.test_batches import ASKS
from tests.support.engines import open_engine

LONG = replace(ASKS[0], sampling=Sampling(30))


@pytest.fixture
def engine(tiny):
    return open_engine(tiny, precision="int8")


class Parent(io.BytesIO):
    """It sends each of its messages once so many tokens have come."""

    def __init__(self, engine, script):
        super().__init__()
        self.tokens, self.order, self.outcomes = defaultdict(list), [], {}
        self.jobs, self._script = JobQueue(self), list(script)
        self._send_due()
        Scheduler(engine, self.jobs).run()

    def flush(self):
        number, event = receive(io.BytesIO(self.getvalue()))
        self.seek(self.truncate(0))
        assert number not in self.outcomes
        if isinstance(event, Token):
            self.tokens[number].append(event.token)
            self.order.append(number)
        elif isinstance(event, Done | Failed):
            self.outcomes[number] = type(event.error) if isinstance(event, Failed) else None
        self._send_due()

    def _send_due(self):
        while self._script and self._script[0][0] <= len(self.order):
            self.jobs.put(*self._script.pop(0)[1:])


def alone(engine, ask):
    events = []
    engine.answer(ask, Cancel(), events.append)
    return [event.token for event in events if isinstance(event, Token)]


@pytest.mark.parametrize(("gap", "positions"), [(0, 2048), (3, 2048), (2, 300)])
def test_answers_join_one_that_is_under_way(engine, monkeypatch, gap, positions):
    monkeypatch.setattr(batch, "_POSITIONS", positions)
    asks = [LONG, *ASKS, replace(LONG, sampling=Sampling(20, schema={"type": "object"})), *[LONG] * 9]
    parent = Parent(engine, [(gap * number, number, ask) for number, ask in enumerate(asks)])
    assert [parent.tokens[number] for number in range(len(asks))] == [alone(engine, ask) for ask in asks]
    assert parent.outcomes == dict.fromkeys(range(len(asks)))
    assert parent.order != sorted(parent.order)


def test_one_that_is_stopped_leaves_the_others_whole_and_other_requests_keep_their_turn(engine):
    script = [(0, 0, LONG), (4, 1, LONG), (4, 2, LONG), (12, 1, Interrupt()), (12, 3, Flush()), (12, 4, LONG)]
    parent, expected = Parent(engine, script), alone(engine, LONG)
    assert parent.outcomes == {0: None, 1: Cancelled, 2: None}
    assert parent.tokens[0] == parent.tokens[2] == expected
    assert parent.tokens[1] == expected[:3]
    assert parent.jobs.take()[1] == Flush()


def test_a_fault_of_the_batch_ends_each_of_its_answers_and_no_later_one(engine, monkeypatch):
    faults = [DeviceError("it broke")]

    def finite(logits):
        if faults:
            raise faults.pop()
        return logits

    monkeypatch.setattr(batch, "finite", finite)
    parent = Parent(engine, [(0, 0, LONG), (0, 1, LONG), (2, 2, LONG), (2, 3, LONG)])
    assert parent.outcomes == {0: DeviceError, 1: DeviceError, 2: None, 3: None}
    assert parent.tokens[3] == alone(engine, LONG)
