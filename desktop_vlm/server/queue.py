"""Requests that need a model: so many at once, each on a thread, and each stopped when its client hangs up."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from desktop_vlm.cancel import Cancel
from desktop_vlm.language import tr
from desktop_vlm.server import limits
from desktop_vlm.server.bodies import read_body
from desktop_vlm.server.faults import Refusal, refusal_of

T = TypeVar("T")


class Queue:
    """It belongs to the event loop's thread. `on_idle` is called there when the last piece of work has ended."""

    def __init__(self, on_idle: Callable[[], None]) -> None:
        self.admitted: set[Cancel] = set()
        self._turns, self._working, self._on_idle = asyncio.Semaphore(limits.AT_ONCE), 0, on_idle

    def cancel_all(self) -> None:
        for cancel in self.admitted:
            cancel.set()

    async def run(self, work: Callable[[Cancel], Iterator[T]], cancel: Cancel) -> AsyncIterator[T]:
        """The work never waits for its client, so one that reads slowly holds up no other."""
        loop, results = asyncio.get_running_loop(), asyncio.Queue[T | Refusal | None]()

        def post(call: Callable[..., None], *arguments: object) -> None:
            with suppress(RuntimeError):  # the server has closed
                loop.call_soon_threadsafe(call, *arguments)

        def produce() -> None:
            try:
                cancel.check()
                for result in work(cancel):
                    post(results.put_nowait, result)
            except Exception as error:
                post(results.put_nowait, refusal_of(error).bare())
            finally:
                post(results.put_nowait, None)
                post(self._end_turn)

        await self._turns.acquire()
        self._working += 1
        threading.Thread(target=produce, name="request", daemon=True).start()
        while (result := await results.get()) is not None:
            if isinstance(result, Refusal):
                raise result.bare()
            yield result
            await asyncio.sleep(0)  # to notice a hang-up before more is written

    def _end_turn(self) -> None:
        self._turns.release()
        self._working -= 1
        if not self._working:
            self._on_idle()


@dataclass(frozen=True)
class Call:
    """A request that has a place in the queue."""

    request: Request
    body: bytes
    _queue: Queue
    _cancel: Cancel

    def run(self, work: Callable[[Cancel], Iterator[T]]) -> AsyncIterator[T]:
        """Waits for its turn. A fault of the work arrives as a `Refusal`."""
        return self._queue.run(work, self._cancel)


@dataclass(frozen=True)
class Queued:
    """An endpoint. A request keeps its place from before its body is read until the end of its reply."""

    queue: Queue
    handle: Callable[[Call], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self.queue.admitted) >= limits.MOST_REQUESTS:
            message = tr("The server is busy with {count} requests. Ask again shortly.", count=limits.MOST_REQUESTS)
            raise Refusal(message, 429, "rate_limit_exceeded")
        self.queue.admitted.add(cancel := Cancel())
        try:
            request = Request(scope, receive)
            call = Call(request, await read_body(request), self.queue, cancel)
            async with asyncio.timeout(None) as deadline:
                watcher = asyncio.create_task(_end_at_hang_up(receive, deadline))
                try:
                    # From this version on, a streamed response leaves hang-ups to its caller.
                    await (await self.handle(call))({**scope, "asgi": {"spec_version": "2.4"}}, receive, send)
                finally:
                    watcher.cancel()
        except TimeoutError:  # nobody is left to tell
            pass
        finally:
            cancel.set()
            self.queue.admitted.remove(cancel)


async def _end_at_hang_up(receive: Receive, deadline: asyncio.Timeout) -> None:
    await receive()  # after the body, there is no other message
    deadline.reschedule(0)
