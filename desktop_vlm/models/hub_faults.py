"""What to tell a person when the hub cannot be used, and whether trying again may help."""

import urllib.request

import httpx2
from huggingface_hub import constants, errors

from desktop_vlm.errors import AccessRefused, DownloadError, Error, Refusal
from desktop_vlm.models import access


class Interrupted(DownloadError):
    """A fault that may pass. `wait` is how many seconds the server asked us to leave."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Unreachable(Interrupted):
    """No connection could be made."""


def explain(error: Exception, hub_id: str, endpoint: str) -> Error:
    host = _host(endpoint)
    proxy = _proxy_for(endpoint)
    response = getattr(error, "response", None)
    status = getattr(response, "status_code", 0)
    if isinstance(error, Error):
        return error
    if isinstance(error, errors.OfflineModeIsEnabled):
        return DownloadError(
            f"{hub_id} is not on this computer, and offline mode is on. Unset HF_HUB_OFFLINE to get it."
        )
    if reason := _refusal(error):
        return _access_refused(reason, hub_id)
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return DownloadError(
            f"{hub_id} was not found on {host}. Check its spelling; if it is private, save an access token "
            "(on the Models page, or with `desktop-vlm models token`) or set HF_TOKEN."
        )
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return DownloadError(
            f"The certificate of {host} is not trusted. Check this computer's date; if your network inspects "
            "traffic, install its certificate or name it in SSL_CERT_FILE."
        )
    no_connection = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
    unusable_proxy = isinstance(error, ImportError | httpx2.InvalidURL) or "proxy URL" in str(error)
    if status == 407 or isinstance(error, httpx2.ProxyError) or (proxy and (no_connection or unusable_proxy)):
        return Unreachable(
            f"The proxy {f'at {proxy} ' if proxy else ''}did not connect us to {host}. Check its address and "
            "password in HTTPS_PROXY or the system's proxy settings."
        )
    if no_connection:
        return Unreachable(
            f"Cannot reach {host}: this computer seems to be offline. Connect to the internet and try again; "
            "it is needed only for this download."
        )
    if status in (401, 403):
        return DownloadError(f"{host} refused access to {hub_id} (HTTP {status}). Check HF_TOKEN, or unset it.")
    if response is not None and (status in (408, 429) or status >= 500):
        asked = response.headers.get("Retry-After", "")
        wait = min(int(asked), 60) if asked.isdecimal() else 0
        return Interrupted(f"{host} is busy or failing (HTTP {status}). Try again later; the download resumes.", wait)
    if isinstance(error, httpx2.UnsupportedProtocol | httpx2.InvalidURL):
        return DownloadError("HF_ENDPOINT is not a web address. Correct it, or unset it.")
    if isinstance(error, httpx2.TransportError):
        return Interrupted(
            f"The connection to {host} keeps breaking. Try again; the download resumes where it stopped."
        )
    return DownloadError(
        f"{host} did not answer as a model hub does ({f'HTTP {status}' if status else type(error).__name__}). "
        "If this network has a sign-in page, sign in with a browser and try again."
    )


def _refusal(error: Exception) -> Refusal | None:
    """The hub answers 401 to someone it does not know, and 403 to someone it knows and will not serve."""
    if isinstance(error, UnicodeEncodeError | httpx2.LocalProtocolError) and "Bearer " in repr(error):
        error.args, error.__cause__, error.__context__ = (), None, None  # they quote the token that no header can hold
        return "wrong token"
    if not isinstance(error, errors.HfHubHTTPError):
        return None
    status, said = error.response.status_code, error.response.headers.get("X-Error-Message", "").lower()
    has_token = "Authorization" in error.response.request.headers
    if isinstance(error, errors.GatedRepoError):
        return "no token" if not has_token else "licence" if status == 403 else "wrong token"
    if has_token and status == 401 and ("invalid credentials" in said or "expired" in said):
        return "wrong token"
    return "narrow token" if has_token and status == 403 and "gated" in said else None


def _access_refused(reason: Refusal, hub_id: str) -> AccessRefused:
    variable = access.overriding_variable()
    token = f"the access token in {variable}" if variable else "the saved access token"
    give = f"put it in {variable}" if variable else "save it with `desktop-vlm models token` or put it in HF_TOKEN"
    new_token = f"a token of type Read at {access.TOKENS_PAGE}, and {give}."
    accept = f"Accept its licence at {access.licence_page(hub_id)}"
    unsent = " HF_HUB_DISABLE_IMPLICIT_TOKEN keeps yours from being sent." * constants.HF_HUB_DISABLE_IMPLICIT_TOKEN
    cause, cure = {
        "no token": (
            f"{hub_id} is gated: its publisher asks you to accept a licence, and there is no access token to show "
            f"that you have.{unsent}",
            f"{accept}. Then make {new_token}",
        ),
        "wrong token": (f"The hub does not know {token}. It may be mistyped, expired or revoked.", f"Make {new_token}"),
        "narrow token": (f"The hub knows {token}, but that token may not read gated models.", f"Make {new_token}"),
        "licence": (
            f"The hub knows {token}, but its account has not accepted the licence of {hub_id}, or is still "
            "waiting for approval.",
            f"{accept}, signed in to that account, and try again.",
        ),
    }[reason]
    return AccessRefused(cause, cure, reason)


def _host(url: str) -> str:
    """Host and port, without the password that a URL may carry."""
    return url.rpartition("@")[2].split("://")[-1].partition("/")[0]


def _proxy_for(url: str) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.partition(":")[0].lower()) or proxies.get("all")
    return _host(proxy) if proxy and not urllib.request.proxy_bypass(_host(url)) else None
