"""What to tell a person when the hub cannot be used, and whether trying again may help."""

import urllib.request

import httpx2
from huggingface_hub import errors

from desktop_vlm.errors import DownloadError, Error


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
    if isinstance(error, errors.GatedRepoError):
        return DownloadError(
            f"{hub_id} is gated. Accept its licence at https://huggingface.co/{hub_id}, then set HF_TOKEN to an "
            "access token of that account."
        )
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return DownloadError(f"{hub_id} was not found on {host}. Check its spelling; if it is private, set HF_TOKEN.")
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


def _host(url: str) -> str:
    """Host and port, without the password that a URL may carry."""
    return url.rpartition("@")[2].split("://")[-1].partition("/")[0]


def _proxy_for(url: str) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.partition(":")[0].lower()) or proxies.get("all")
    return _host(proxy) if proxy and not urllib.request.proxy_bypass(_host(url)) else None
