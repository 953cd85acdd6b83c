"""What to tell a person when the hub cannot be used, and whether trying again may help.

Faults are told apart by exception class, status and headers, and never by their wording, which may change any day.
"""

import ssl
import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2
from huggingface_hub import errors
from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]

from desktop_vlm.errors import DownloadError, Refusal
from desktop_vlm.language import joined, tr, trn
from desktop_vlm.models import access
from desktop_vlm.models.catalogue import find_entry

_LONGEST_RETRY_AFTER_S = 60  # a failing server only guesses when it will be back
_PUBLIC_HUB = "huggingface.co"


class Interrupted(DownloadError):
    """A fault that may pass. `wait` is how many seconds the server asked us to leave."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Unreachable(Interrupted):
    """No connection could be made."""


class RateLimited(Interrupted):
    """The hub will serve nothing more until `wait` is over."""


def explain(error: Exception, hub_id: str, endpoint: str, is_listed: bool = False) -> DownloadError:
    """`is_listed` says that the request was for a file which the hub has listed, so that the model does exist."""
    storage = _redirected_to(error, endpoint) if is_listed else None
    host = _host(storage or endpoint)
    proxy = _proxy_for(storage or endpoint)
    response = getattr(error, "response", None)
    status = getattr(response, "status_code", 0)
    if isinstance(error, errors.OfflineModeIsEnabled):
        return DownloadError(
            tr(
                "{hub_id} is not on this computer, and offline mode is on. Unset HF_HUB_OFFLINE to get it.",
                hub_id=hub_id,
            )
        )
    if response is not None and (status in (408, 429) or status >= 500):
        return _busy(response, host)
    if storage and status not in (0, 407) and not isinstance(error, errors.GatedRepoError):
        return Interrupted(  # the hub signs a new address for each try
            tr(
                "The hub has {hub_id}, but its file server, {host}, did not send a file (HTTP {status}). Try again "
                "later; if this network filters addresses, have that one allowed.",
                hub_id=hub_id,
                host=host,
                status=status,
            )
        )
    if reason := _refusal(error):
        return access.refused(reason, hub_id)
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return _not_found(error, hub_id, host, is_listed)
    if _is_untrusted(error):
        return DownloadError(
            tr(
                "The certificate of {host} is not trusted. Check this computer's date; if your network inspects "
                "traffic, install its certificate or name it in SSL_CERT_FILE.",
                host=host,
            )
        )
    no_connection = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
    if status == 407 or isinstance(error, httpx2.ProxyError) or (proxy and no_connection):
        cause = (
            tr("The proxy at {proxy} did not connect us to {host}.", proxy=proxy, host=host)
            if proxy
            else tr("The proxy did not connect us to {host}.", host=host)
        )
        cure = tr("Check its address and password in HTTPS_PROXY or the system's proxy settings.")
        return Unreachable(joined(" ", [cause, cure]))
    if no_connection and storage:
        return Unreachable(
            tr(
                "The hub answers, but its file server, {host}, cannot be reached. Try again later; if this network "
                "filters addresses, have that one allowed.",
                host=host,
            )
        )
    if no_connection:
        return Unreachable(
            tr(
                "Cannot reach {host}: this computer seems to be offline. Connect to the internet and try again; it "
                "is needed only for this download.",
                host=host,
            )
        )
    if response is not None and status in (401, 403):
        cause = tr("{host} refused access to {hub_id} (HTTP {status}).", host=host, hub_id=hub_id, status=status)
        if "Authorization" in response.request.headers:
            return DownloadError(joined(" ", [cause, tr("Check the access token, or try without it.")]))
        return DownloadError(joined(" ", [cause, tr("This network may block it; try another, or try again later.")]))
    if isinstance(error, httpx2.UnsupportedProtocol | httpx2.InvalidURL):
        return DownloadError(tr("HF_ENDPOINT is not a web address. Correct it, or unset it."))
    if isinstance(error, httpx2.TransportError):
        return Interrupted(
            tr("The connection to {host} keeps breaking. Try again; the download resumes where it stopped.", host=host)
        )
    return DownloadError(
        tr(
            "{host} did not answer as a model hub does ({cause}). If this network has a sign-in page, sign in with a "
            "browser and try again.",
            host=host,
            cause=f"HTTP {status}" if status else type(error).__name__,  # not translated: a code
        )
    )


def _redirected_to(error: Exception, endpoint: str) -> str | None:
    """The address that failed, if it is not the hub's own. Large files come from a CDN."""
    with suppress(AttributeError, RuntimeError, httpx2.InvalidURL):  # not every fault has a request
        url = (getattr(error, "response", None) or error).request.url  # type: ignore[union-attr]
        if url.netloc != httpx2.URL(endpoint).netloc:
            return f"{url.scheme}://{url.netloc.decode()}"
    return None


def _not_found(error: Exception, hub_id: str, host: str, is_listed: bool) -> DownloadError:
    """Only a name that the person typed can be misspelt or private."""
    cure = tr("Try again later, or choose another model.")
    if isinstance(error, errors.RevisionNotFoundError) and not is_listed:
        cause = tr("{host} no longer has the version of {hub_id} that is installed.", host=host, hub_id=hub_id)
        return DownloadError(joined(" ", [cause, tr("Remove the model, and get it again.")]))
    if is_listed:
        cause = tr("{host} lists {hub_id}, but does not send all of its files.", host=host, hub_id=hub_id)
    else:
        cause = tr("{hub_id} was not found on {host}.", hub_id=hub_id, host=host)
    if not is_listed and not find_entry(hub_id):
        cure = tr(
            "Check its spelling; if it is private, save an access token (on the Models page, or with `desktop-vlm "
            "models token`) or set HF_TOKEN."
        )
    mirror = tr("That address comes from HF_ENDPOINT: check it, or unset it to use the public hub.")
    return DownloadError(joined(" ", [cause, "" if host == _PUBLIC_HUB else mirror, cure]))


def _busy(response: httpx2.Response, host: str) -> Interrupted:
    limit = parse_ratelimit_headers(response.headers)  # every response has them, whatever its fault
    asked = _retry_after(response.headers.get("Retry-After", ""))
    if response.status_code == 429 and limit and not limit.remaining:
        wait = max(limit.reset_in_seconds, asked)
        cause = tr("{host} has had too many requests from this network or account.", host=host)
        return RateLimited(joined(" ", [cause, _when(wait)]), wait)
    cause = tr("{host} is busy or failing (HTTP {status}).", host=host, status=response.status_code)
    return Interrupted(joined(" ", [cause, _when(asked)]), min(asked, _LONGEST_RETRY_AFTER_S))


def _retry_after(header: str) -> int:
    """It holds seconds, or a date."""
    with suppress(ValueError, OverflowError):
        return max(
            0, int(header) if header.isdecimal() else round(parsedate_to_datetime(header).timestamp() - time.time())
        )
    return 0


def _when(seconds: int) -> str:
    if not seconds:
        return tr("Try again later; the download resumes.")
    return trn(
        "Try again in {count:,} minute; the download resumes.",
        "Try again in {count:,} minutes; the download resumes.",
        -(-seconds // 60),
    )


def _is_untrusted(error: BaseException | None) -> bool:
    """By its kind, since each system's own verifier words it differently."""
    return error is not None and (
        isinstance(error, ssl.SSLCertVerificationError) or _is_untrusted(error.__cause__ or error.__context__)
    )


def _refusal(error: Exception) -> Refusal | None:
    """The hub answers 401 to someone it does not know, and 403 to someone it knows and will not serve."""
    if not isinstance(error, errors.HfHubHTTPError):
        return None
    status, headers = error.response.status_code, error.response.headers
    has_token = "Authorization" in error.response.request.headers
    if isinstance(error, errors.GatedRepoError):
        return "no token" if not has_token else "licence" if status == 403 else "wrong token"
    # A firewall sends neither header. With a code, the hub is refusing something other than the token.
    if has_token and "X-Error-Message" in headers and "X-Error-Code" not in headers:
        if status == 403 and not isinstance(error, errors.DisabledRepoError):
            return "narrow token"
        if status == 401:
            return "wrong token"
    return None


def _host(url: str) -> str:
    """Host and port, without the password that a URL may carry."""
    return url.rpartition("@")[2].split("://")[-1].partition("/")[0]


def _proxy_for(url: str) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.partition(":")[0].lower()) or proxies.get("all")
    return _host(proxy) if proxy and not urllib.request.proxy_bypass(_host(url)) else None
