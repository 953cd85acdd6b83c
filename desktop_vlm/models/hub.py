"""Talking to the model hub. This is the only module that opens a connection."""

import os
import queue
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx2
import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DownloadError, Error
from desktop_vlm.language import joined, tr
from desktop_vlm.models import access
from desktop_vlm.models.bundle import UNKNOWN_REVISION, File, Manifest
from desktop_vlm.models.hub_faults import Interrupted, explain
from desktop_vlm.wording import one_line

# Set here rather than in the environment, which is read too early if the calling program imported the library first.
constants.HF_HUB_DISABLE_TELEMETRY = True

T = TypeVar("T")


def endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")


def checksum_in(etag: str | None) -> str | None:
    """The hub's ETags are checksums of two kinds. A mirror's may be anything."""
    kind = {64: "sha256", 40: "git-sha1"}.get(len(etag or ""))
    return f"{kind}:{etag}" if kind and re.fullmatch("[0-9a-f]+", etag or "") else None


def inspect(hub_id: str, cancel: Cancel, revision: str | None = None) -> tuple[dict[str, Any], Manifest]:
    """The metadata of a revision's card, by default the newest's, and its files, with neither sizes nor checksums."""
    return _call(lambda: _inspect(hub_id, revision), hub_id, cancel)


def inspect_own(hub_id: str, cancel: Cancel) -> tuple[dict[str, Any], list[str]]:
    """The same of one that is to be written to, and may not exist yet."""
    if not huggingface_hub.get_token():
        raise _token_error(tr("Publishing needs an access token that may write."))

    def request() -> tuple[dict[str, Any], list[str]]:
        with _publishing_errors(hub_id), suppress(errors.RepositoryNotFoundError):
            metadata, listing = _inspect(hub_id)
            return metadata, listing.names
        return {}, []

    return _call(request, hub_id, cancel)


def upload(hub_id: str, files: Mapping[str, Path | bytes], stale: Sequence[str], private: bool, cancel: Cancel) -> str:
    """In one commit, so that nobody downloads half a model. Returns the repository's address."""

    def send() -> None:
        api = huggingface_hub.HfApi(endpoint())
        additions = [huggingface_hub.CommitOperationAdd(name, content) for name, content in files.items()]
        deletions = [huggingface_hub.CommitOperationDelete(name) for name in stale]
        with _publishing_errors(hub_id):
            api.create_repo(hub_id, private=private, exist_ok=True)
            api.create_commit(hub_id, [*additions, *deletions], commit_message="Publish ONNX parts")

    # Git LFS, which mirrors support too, and no progress bars, which fail in a program without a console.
    constants.HF_HUB_DISABLE_XET = True
    huggingface_hub.utils.disable_progress_bars()  # type: ignore[attr-defined]
    _call(send, hub_id, cancel)
    return f"{re.sub('//[^/]*@', '//', endpoint())}/{hub_id}"


def describe(listing: Manifest, names: Sequence[str], cancel: Cancel) -> list[File]:
    def request() -> Iterator[File]:
        for name in names:
            url = _url(listing.hub_id, listing.revision, name)
            found = huggingface_hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
            yield File(name, found.size or None, checksum_in(found.etag))

    return list(_in_thread(request, listing.hub_id, cancel, is_listed=True))


def read(manifest: Manifest, name: str, start: int, cancel: Cancel) -> Iterator[tuple[int, bytes]]:
    """A file from `start` on, as (offset, bytes). A server that cannot resume starts again at offset 0."""

    def chunks(start: int = start) -> Iterator[tuple[int, bytes]]:
        headers = {**build_hf_headers(), "Accept-Encoding": "identity"}
        if start:
            headers["Range"] = f"bytes={start}-"
        url, timeout = _url(manifest.hub_id, manifest.revision, name), constants.HF_HUB_DOWNLOAD_TIMEOUT
        with huggingface_hub.get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
            if response.status_code != 416 or not start:
                hf_raise_for_status(response)
                resumed = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
                offset = int(resumed[1]) if resumed and response.status_code == 206 else 0
                if offset > start:
                    raise Interrupted(tr("The model hub sent the wrong part of a file. Try again later."))
                for chunk in response.iter_bytes():
                    yield offset, chunk
                    offset += len(chunk)
                return
        yield from chunks(0)  # what we hold is longer than the file

    return _in_thread(chunks, manifest.hub_id, cancel, is_listed=True)


def _inspect(hub_id: str, revision: str | None = None) -> tuple[dict[str, Any], Manifest]:
    api = huggingface_hub.HfApi(endpoint())
    info = api.model_info(hub_id, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    files = [File(sibling.rfilename, None, None) for sibling in info.siblings or ()]
    metadata = info.card_data.to_dict() if info.card_data else {}  # type: ignore[no-untyped-call]
    return metadata, Manifest(hub_id, revision or info.sha or UNKNOWN_REVISION, files)


@contextmanager
def _publishing_errors(hub_id: str) -> Iterator[None]:
    """A download's explanations would mislead here."""
    try:
        yield
    except Exception as error:
        if getattr(getattr(error, "response", None), "status_code", 0) in (401, 403):
            raise _token_error(tr("The access token may not write to {hub_id}.", hub_id=hub_id)) from error
        cause = one_line(re.sub(r"\S*://\S+", "", str(error)))[:300]  # an address may hold a password
        raise DownloadError(
            tr("{hub_id} was not published ({cause}). Check the connection, and try again.", hub_id=hub_id, cause=cause)
        ) from error


def _token_error(cause: str) -> DownloadError:
    cure = tr("Make one on the hub, and save it with `desktop-vlm models token` or put it in HF_TOKEN.")
    return DownloadError(joined(" ", [cause, cure]))


def _call(request: Callable[[], T], hub_id: str, cancel: Cancel) -> T:
    (result,) = _in_thread(lambda: iter([request()]), hub_id, cancel)
    return result


def _url(hub_id: str, revision: str, name: str) -> str:
    return huggingface_hub.hf_hub_url(hub_id, name, revision=revision, endpoint=endpoint())


def _prepare_session(hub_id: str) -> None:
    """Finds faults in the token and the proxy settings, whose exceptions would otherwise differ only in wording."""
    token = build_hf_headers().get("authorization", "")
    if not (token.isascii() and token.isprintable()):  # no header can hold it, and the library's error would quote it
        raise access.refused("wrong token", hub_id)  # not translated: a code
    try:
        huggingface_hub.get_session()
    except (ImportError, ValueError, httpx2.InvalidURL):  # SOCKS without its package, another scheme, or no address
        raise httpx2.ProxyError("unusable proxy settings") from None  # the original quotes the password


def _in_thread(produce: Callable[[], Iterator[T]], hub_id: str, cancel: Cancel, is_listed: bool = False) -> Iterator[T]:
    """Wait on the network in a thread that touches no file, so that a cancel need not wait for a silent server."""
    items: queue.Queue[tuple[T] | Exception | None] = queue.Queue(maxsize=64)
    abandoned = threading.Event()

    def put(item: tuple[T] | Exception | None) -> bool:
        while not abandoned.is_set():
            with suppress(queue.Full):
                items.put(item, timeout=0.1)
                return True
        return False

    def run() -> None:
        try:
            _prepare_session(hub_id)
            if all(put((item,)) for item in produce()):
                put(None)
        except Exception as error:
            put(error)

    threading.Thread(target=run, name="hub", daemon=True).start()
    try:
        while True:
            cancel.check()
            try:
                item = items.get(timeout=0.05)
            except queue.Empty:
                continue
            if item is None:
                return
            if isinstance(item, Exception):
                huggingface_hub.close_session()  # the next try reads the proxy settings afresh
                if isinstance(item, Error):
                    raise item
                raise explain(item, hub_id, endpoint(), is_listed) from item
            yield item[0]
    finally:
        abandoned.set()
