"""Listening on a port, with the server on a thread of its own."""

import asyncio
import errno
import os
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from desktop_vlm.api.model import Model, load
from desktop_vlm.api.request import Options
from desktop_vlm.backends.system import trim_heap
from desktop_vlm.errors import Error, UsageError, require_type
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DEFAULT_MODEL, LISTENER
from desktop_vlm.progress import Report
from desktop_vlm.server.answering import Offer, Offering
from desktop_vlm.server.app import make_app
from desktop_vlm.server.guard import require_key
from desktop_vlm.server.queue import Queue
from desktop_vlm.settings import DEFAULT_PORT
from desktop_vlm.types import Detail

_FAREWELL_S = 2  # for telling the clients that are still waiting
_KEEP_ALIVE_S = 120  # longer than clients keep a connection, so that none is closed just as it is used again
_TAKEN = (errno.EADDRINUSE, getattr(errno, "WSAEADDRINUSE", errno.EADDRINUSE))


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, queue: Queue) -> None:
        super().__init__(config)
        self.stopping, self._queue = asyncio.Event(), queue

    async def main_loop(self) -> None:
        """Uvicorn's own would wake the processor ten times a second, all day."""
        await self.stopping.wait()
        self._queue.cancel_all()


class Server:
    """Made by `serve`; close it, or use it in a `with` block. `url` is its address."""

    def __init__(self, host: str = "127.0.0.1", port: int = DEFAULT_PORT, key: str = "") -> None:
        """This takes the port. Clients wait until `start`."""
        self._closing, self._key = ExitStack(), key
        self._socket = self._closing.enter_context(_listen(host, port, key))
        address, self.port = self._socket.getsockname()[:2]
        self.url = f"http://[{address}]:{self.port}" if ":" in address else f"http://{address}:{self.port}"
        self._closed = threading.Event()

    def start(self, offering: Offering, on_idle: Callable[[], None] = lambda: None) -> None:
        """Both are called on other threads: `offering` for each request, and `on_idle` when none is left."""
        queue = Queue(on_idle)
        config = uvicorn.Config(
            make_app(offering, queue, self._key),
            http=H11Protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            workers=1,
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=_FAREWELL_S,
        )
        # Windows' usual loop stops listening if a client hangs up while it is being accepted.
        server, loop = _Uvicorn(config, queue), asyncio.SelectorEventLoop()

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(server.serve([self._socket]))

        thread = threading.Thread(target=run, name="server", daemon=True)
        thread.start()
        self._closing.callback(thread.join)
        self._closing.callback(loop.call_soon_threadsafe, server.stopping.set)

    def wait(self) -> None:
        """Until it is closed from another thread, or Ctrl+C is pressed."""
        while not self._closed.wait(1 if os.name == "nt" else None):  # there, only a timed wait sees Ctrl+C
            pass

    def close(self) -> None:
        """Answers that are under way end with an error."""
        try:
            self._closing.close()
        finally:
            self._closed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def serve(
    model: Model | str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    key: str = "",
    detail: Detail = "auto",
    checked: bool = True,
    script: str = "auto",
    speech_model: str | os.PathLike[str] = LISTENER,
    device: str = "auto",
    precision: str = "auto",
    progress: Report | None = None,
) -> Server:
    """Answer other programs, by OpenAI's and Ollama's protocols. Returns once it listens; `wait` on the result.

    `model` is loaded as by `load`, and closed with the server; a `Model` is shared, and left open. Port 0 takes any
    that is free. A `host` other than loopback needs a `key`, which clients then give as their API key.
    """
    require_type("speech_model", speech_model, str | os.PathLike, tr("a name or a folder"))
    options, server = Options(detail=detail, is_checked=checked, script=script), Server(host, port, key)
    try:
        if not isinstance(model, Model):
            model = server._closing.enter_context(
                load(model, device=device, precision=precision, cache=False, progress=progress)
            )
        offer = Offer(model, options, speech_model)
        server.start(lambda: offer, on_idle=trim_heap)
    except BaseException:
        server.close()
        raise
    return server


def _listen(host: str, port: int, key: str) -> socket.socket:
    require_type("host", host, str, tr("text"))
    require_type("port", port, int, tr("a whole number"))
    if not 0 <= port <= 65535:
        raise UsageError(tr("A port is a number from 0 (any that is free) to 65535, not {port}.", port=str(port)))
    require_key(host, key)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(("127.0.0.1" if host == "localhost" else host, port), family=family)
    except (OSError, ValueError, TypeError) as error:
        if (number := getattr(error, "errno", None) or 0) in _TAKEN:
            raise Error(tr("Port {port} is taken by another program. Choose another port.", port=str(port))) from None
        cause = os.strerror(number) if number > 0 else error
        raise Error(
            tr(
                "Port {port} of {host} cannot be used ({cause}). Choose another port or address.",
                port=str(port),
                host=host,
                cause=cause,
            )
        ) from None
