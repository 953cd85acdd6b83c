"""Starting or joining a Ray cluster, in such a way that Ray contacts no other host."""

import logging
import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from unittest.mock import patch

from desktop_vlm import frozen
from desktop_vlm.errors import Error, UsageError
from desktop_vlm.language import tr

_CONNECT_S = 5
_OBJECT_STORE_BYTES = 2 << 30  # holds only pictures on their way. Ray would take a third of the memory
_TOKEN = secrets.token_hex(32)  # one for this process, as Ray keeps the first that it reads
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On every system, this makes a process take loopback for its address unless its node has another. Otherwise it
    # learns its address by connecting a socket to a public DNS server, and a new cluster listens on that address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def check_address(address: str) -> None:
    """Quick, and starts nothing."""
    if address not in ("local", "auto") and not _host_and_port(address):
        raise UsageError(
            tr("A Ray address is local, auto, or the head node's HOST:PORT. “{address}” is none.", address=address)
        )
    if frozen.program_folder() or not (find_spec("ray") and find_spec("pyarrow")):
        raise Error(tr('Ray comes with the extra desktop-vlm[ray]. In a checkout, run `pip install ".[ray]"`.'))


@contextmanager
def connect(address: str = "local") -> Iterator[None]:
    """`local` starts a cluster that listens on loopback alone, and stops it afterwards.

    `HOST:PORT` joins the one with that head, and `auto` the one that is running here. Either way, Ray needs this
    computer to be one of its nodes.
    """
    check_address(address)
    if place := _host_and_port(address):
        try:
            socket.create_connection(place, _CONNECT_S).close()  # Ray would go on trying for minutes
        except (OSError, UnicodeError) as error:
            why = tr("No Ray cluster answers at {address} ({error}). Check the address.", address=address, error=error)
            raise Error(why) from error
    with private_ray(is_new=address == "local"):
        import ray

        if ray.is_initialized():
            raise UsageError(tr("Ray is connected already. Use that connection, or call ray.shutdown() first."))
        sizes = {"object_store_memory": _store_bytes()} if address == "local" else {}
        try:
            try:
                ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR, **sizes)
            except Exception as error:  # some of its faults have no class of their own
                why = tr(
                    "Ray could not be started or joined ({error}). Try again. To join a cluster, run this on one of "
                    "its nodes, with the same Ray and Python, and with its token if it has one.",
                    error=error,
                )
                raise Error(why) from error
            yield
        finally:
            ray.shutdown()


@contextmanager
def private_ray(is_new: bool) -> Iterator[None]:
    """Within this, Ray reports nothing, and nodes that are started listen on loopback.

    A new cluster gets a token that is never written down, so that no other user of this computer can run code on it.
    """
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN} if is_new else {}
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _QUIET | token))
        # Each patch fails if a later Ray lacks the name, and then nothing is started.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))  # read when it is imported
        # With the dashboard and usage reports both off, Ray still starts the dashboard's process, which asks three
        # clouds' metadata addresses where it is running. No setting prevents that.
        stack.enter_context(patch("ray._private.node.Node.start_api_server", lambda *_, **__: None))
        yield


def _host_and_port(address: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})", address)
    return (found[1] or found[2], int(found[3])) if found and 0 < int(found[3]) < 1 << 16 else None


def _store_bytes() -> int:
    import psutil

    return min(_OBJECT_STORE_BYTES, psutil.virtual_memory().total // 8)
