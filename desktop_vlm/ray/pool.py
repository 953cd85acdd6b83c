"""A job's pictures, sent to actors on every node and answered in order, whichever nodes come and go.

This uses actors and not a Dataset, since the files are on this computer alone, and each answer is stored as it arrives.
"""

import math
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from desktop_vlm.errors import Error, PictureError
from desktop_vlm.folders.parcels import Parcel, Reply
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress, Report
from desktop_vlm.ray.shares import Load, share
from desktop_vlm.ray.worker import Setup, Worker

USUAL_CPUS = 4  # for each actor. Fewer would be a little faster in all, and take more memory
_BATCH_SIZE, _BATCH_BYTES = 8, 64 << 20
_IN_FLIGHT = 2  # batches for each actor, so that it never waits for the next
_MOST_LOSSES = 3  # of an actor while it had one picture alone, after which the picture is to blame
_LOOK_S, _PATIENCE_S = 2.0, 60.0


@dataclass
class _Batch:
    first: int  # its first picture's place in the job
    parcels: list[Parcel]
    losses: int = 0


@dataclass(eq=False)
class _Actor:
    handle: Any
    node: str
    calls: deque[tuple[Any, _Batch | None]] = field(default_factory=deque)  # oldest first; `start` has no batch
    began: float = 0.0  # when it took up the oldest
    rate: float = 0.0  # pictures a second, in its last batch

    @property
    def load(self) -> Load:
        pictures = sum(len(batch.parcels) for _, batch in self.calls if batch)
        return Load(pictures, time.monotonic() - self.began, self.rate)

    @property
    def is_ready(self) -> bool:
        return not self.calls or self.calls[0][1] is not None


class Pool:
    """For one job. Ray must be connected."""

    def __init__(self, setup: Setup, cpus: int | None, most_actors: int | None, report: Report) -> None:
        self._setup, self._cpus, self._most, self._report = setup, cpus, most_actors or math.inf, report
        self._gpus = int(setup.device == "cuda")
        self._actors: list[_Actor] = []
        self._names: dict[str, str] = {}  # of nodes
        self._set_aside: set[str] = set()
        self._again: deque[_Batch] = deque()
        self._replies: dict[int, Reply] = {}  # by place, until it is their turn
        self._sent, self._looked = 0, -math.inf

    def answer(self, parcels: Iterable[Parcel], count: int) -> Generator[Reply, None, None]:
        waiting, warn_at = iter(parcels), time.monotonic() + _PATIENCE_S
        try:
            for place in range(count):
                while place not in self._replies:
                    if not self._actors or time.monotonic() > self._looked + _LOOK_S:
                        self._start_actors(count - place)
                    self._send(waiting, count)
                    self._receive()
                    if time.monotonic() > warn_at and not any(actor.is_ready for actor in self._actors):
                        warn_at = math.inf
                        self._warn(tr("No node is ready yet. They may be getting the model, or busy with other work."))
                yield self._replies.pop(place)
        finally:
            for actor in self._actors:
                ray.kill(actor.handle)

    def _start_actors(self, pictures: int) -> None:
        """As many as fit, a node at a time in turn."""
        self._looked, places = time.monotonic(), []
        for node in (node for node in ray.nodes() if node["Alive"] and node["NodeID"] not in self._set_aside):
            id, has = node["NodeID"], node["Resources"]
            self._names[id] = node["NodeManagerHostname"]
            cpus = self._cpus or max(1, min(USUAL_CPUS, int(has.get("CPU", 0))))
            room = int(min(has.get("CPU", 0) // cpus, has.get("GPU", 0) if self._gpus else math.inf))
            places += [(turn, id, cpus) for turn in range(sum(each.node == id for each in self._actors), room)]
        for _, id, cpus in sorted(places)[: max(0, int(min(self._most, pictures)) - len(self._actors))]:
            pinned = NodeAffinitySchedulingStrategy(id, soft=False)
            kind = ray.remote(num_cpus=cpus, num_gpus=self._gpus, scheduling_strategy=pinned)(Worker)
            self._actors.append(actor := _Actor(kind.remote(self._setup), id))
            actor.calls.append((actor.handle.start.remote(), None))
        if not self._actors:
            raise Error(
                tr(
                    "No node of the cluster can run the model. One needs the CPUs that a worker takes, a GPU if the "
                    "device is cuda, Desktop VLM, and the model or a way to download it."
                )
            )

    def _send(self, waiting: Iterator[Parcel], count: int) -> None:
        for held in range(_IN_FLIGHT):
            for actor in (each for each in self._actors if each.is_ready and len(each.calls) == held):
                if not self._again and self._sent == count:
                    return
                most = share(count - self._sent, actor.load, [each.load for each in self._actors])
                # Near the end, a second batch waits until it is known who will be free for it.
                if most > held * _IN_FLIGHT * _BATCH_SIZE or self._again:
                    batch = self._again.popleft() if self._again else self._next_batch(waiting, most)
                    actor.began = actor.began if held else time.monotonic()
                    actor.calls.append((actor.handle.answer.remote(batch.parcels), batch))

    def _next_batch(self, waiting: Iterator[Parcel], most: int) -> _Batch:
        batch, size = _Batch(self._sent, []), 0
        while len(batch.parcels) < min(most, _BATCH_SIZE) and size < _BATCH_BYTES:
            batch.parcels.append(parcel := next(waiting))
            size += len(parcel.content) if isinstance(parcel.content, bytes) else 0
        self._sent += len(batch.parcels)
        return batch

    def _receive(self) -> None:
        oldest = {actor.calls[0][0]: actor for actor in self._actors if actor.calls}
        for call in ray.wait(list(oldest), timeout=_LOOK_S)[0]:
            actor = oldest[call]
            batch = actor.calls[0][1]
            try:
                replies = ray.get(call)
            except RayTaskError as error:
                if batch and not isinstance(error.cause, Error | OSError):  # a bug
                    raise
                self._drop(actor, str(error.cause))
            except RayError as error:
                self._drop(actor, "" if batch else str(error).strip().splitlines()[-1])
            else:
                actor.calls.popleft()
                if batch:
                    now = time.monotonic()
                    actor.rate, actor.began = len(batch.parcels) / max(1e-3, now - actor.began), now
                    self._replies.update(enumerate(replies, batch.first))

    def _drop(self, actor: _Actor, fault: str) -> None:
        """With a `fault`, its node gets no other. Without one it was lost, and is replaced if its node lives."""
        ray.kill(actor.handle)
        self._actors.remove(actor)
        name, batches = self._names[actor.node], [batch for _, batch in actor.calls if batch]
        if not fault:
            self._warn(tr("A worker on {node} was lost. Its pictures are sent again.", node=name))
            batches[:1] = self._after_loss(batches[0])
        elif actor.node not in self._set_aside:
            self._set_aside.add(actor.node)
            self._warn(tr("The node {node} is left out. {error}", node=name, error=fault))
        self._again.extend(batches)

    def _after_loss(self, batch: _Batch) -> list[_Batch]:
        """One by one, so that a picture which ends its worker's process takes no others with it."""
        if batch.losses < _MOST_LOSSES:
            return [_Batch(place, [each], batch.losses + 1) for place, each in enumerate(batch.parcels, batch.first)]
        why = tr("{name} stopped each worker that was given it. Caption it by itself.", name=batch.parcels[0].name)
        self._replies[batch.first] = Reply(fault=PictureError(why))
        return []

    def _warn(self, sentence: str) -> None:
        self._report(Progress("warning", note=sentence))
