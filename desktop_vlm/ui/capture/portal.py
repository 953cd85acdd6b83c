"""Screenshots on Wayland, where only the desktop may take them: org.freedesktop.portal.Screenshot."""

import secrets
import time
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.language import tr

_BUS, _PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
_REQUEST = "org.freedesktop.portal.Request"
_CALL_S = 30  # the first call starts the portal
_CHOICE_S = 120  # for a person, who cannot get at our window meanwhile
_DONE, _CANCELLED = 0, 1


class CaptureTarget(IntEnum):
    """The portal's own numbers, which it knows from its third version."""

    SCREEN = 1
    AREA = 4
    FRONT = 8


def screenshot(target: CaptureTarget) -> bytes:
    """For a worker thread. An older portal offers its own dialog for an area, and the screen for the front window."""
    from jeepney import DBusAddress, DBusErrorResponse, Properties
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    started = time.time()
    try:
        with open_dbus_connection("SESSION") as bus:
            portal = DBusAddress(_PATH, _BUS, "org.freedesktop.portal.Screenshot")
            (facts,) = unwrap_msg(bus.send_and_get_reply(Properties(portal).get_all(), timeout=_CALL_S))
            aim = {"target": ("u", int(target))} if facts.get("AvailableTargets", ("u", 0))[1] & target else {}
            is_interactive = target == CaptureTarget.AREA and not aim
            response, results = _request(bus, portal, {**aim, "interactive": ("b", is_interactive)})
            if response not in (_DONE, _CANCELLED) and not is_interactive:
                # GNOME refuses a silent one to a window without the focus, but lets the person take it.
                response, results = _request(bus, portal, {"interactive": ("b", True)})
    except TimeoutError:
        raise Error(tr("The desktop did not answer with a screenshot. Try again, or take one and paste it.")) from None
    except (DBusErrorResponse, OSError, KeyError, ValueError, RuntimeError) as error:
        raise Error(
            tr("This desktop has no screenshot portal. Install xdg-desktop-portal, or paste a screenshot.")
        ) from error
    if response == _CANCELLED:
        raise Cancelled
    if response != _DONE or "uri" not in results:
        raise Error(
            tr("The desktop refused the screenshot. Allow screenshots in its settings, or take one and paste it.")
        )
    return _collect(Path(unquote(urlsplit(results["uri"][1]).path, errors="surrogateescape")), started)


def _request(bus: Any, portal: Any, options: dict[str, tuple[str, object]]) -> tuple[int, dict[str, Any]]:
    from jeepney import DBusAddress, HeaderFields, MatchRule, message_bus, new_method_call
    from jeepney.wrappers import unwrap_msg

    options = {**options, "handle_token": ("s", f"desktop_vlm_{secrets.token_hex(8)}")}
    rule = MatchRule(type="signal", interface=_REQUEST, member="Response")
    with bus.filter(rule, bufsize=16) as responses:  # first, since the response may overtake the reply
        bus.send_and_get_reply(message_bus.AddMatch(rule), timeout=_CALL_S)
        call = new_method_call(portal, "Screenshot", "sa{sv}", ("", options))
        (handle,) = unwrap_msg(bus.send_and_get_reply(call, timeout=_CALL_S))
        try:
            while True:
                signal = bus.recv_until_filtered(responses, timeout=_CHOICE_S)
                if signal.header.fields[HeaderFields.path] == handle:
                    return signal.body[0], signal.body[1]
        except TimeoutError:
            bus.send(new_method_call(DBusAddress(handle, _BUS, _REQUEST), "Close"))
            raise


def _collect(file: Path, started: float) -> bytes:
    """The file that was made for us is deleted, or every capture would be left among the person's pictures."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise Error(tr("The desktop's screenshot cannot be read. Take one yourself, and paste it.")) from error
    with suppress(OSError):
        if file.stat().st_mtime > started - 2:  # some file systems keep only even seconds
            file.unlink()
    return content
