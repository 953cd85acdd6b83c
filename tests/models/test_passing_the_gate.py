import os
import select
import subprocess
import sys
import traceback

import huggingface_hub
import pytest

from desktop_vlm.errors import AccessRefused, DownloadError, UsageError
from desktop_vlm.models import access
from tests.models.checkpoints import REPO, get
from tests.support.gate import ACCEPTED, NARROW, UNACCEPTED, UNKNOWN, gate  # noqa: F401
from tests.support.model_files import files_of
from tests.support.processes import COMMAND, cli


@pytest.fixture(autouse=True)
def gated(gate):  # noqa: F811
    gate.add(REPO, token=ACCEPTED)


@pytest.mark.parametrize(
    ("token", "reason", "words"),
    [
        ("", "no token", f"Accept its licence at https://huggingface.co/{REPO}"),
        (UNKNOWN, "wrong token", "does not know the access token in HF_TOKEN"),
        ("hf_with…accent", "wrong token", "does not know"),
        ("hf_with\x7fcontrol", "wrong token", "does not know"),
        (NARROW, "narrow token", "may not read gated models"),
        (UNACCEPTED, "licence", "has not accepted the licence"),
    ],
)
def test_each_refusal_is_told_apart_and_never_quotes_the_token(hub, monkeypatch, token, reason, words):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(AccessRefused, match=words) as refusal:
        get()
    assert refusal.value.reason == reason
    assert not token or token not in "".join(traceback.format_exception(refusal.value)) + repr(refusal.value.__cause__)
    assert not hub.downloads()


@pytest.mark.parametrize(
    ("status", "headers", "reason"),
    [
        (401, {"X-Error-Message": "Jeton inconnu"}, "wrong token"),
        (403, {"X-Error-Message": "Droits insuffisants"}, "narrow token"),
        (403, {"X-Error-Message": "Your plan has expired for gated models", "X-Error-Code": "Other"}, None),
        (403, {}, None),  # a firewall's
    ],
)
def test_a_refusal_is_known_by_its_status_and_headers_whatever_its_words(hub, monkeypatch, status, headers, reason):
    monkeypatch.setenv("HF_TOKEN", ACCEPTED)
    hub.refusal, hub.error_headers = status, headers
    with pytest.raises(DownloadError) as refusal:
        get()
    assert getattr(refusal.value, "reason", None) == reason


def test_publishing_does_not_quote_a_token_that_no_header_can_hold(hub, tiny, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret\x0bword")
    result = cli("models", "publish", tiny, "me/copy", status=1)
    assert "does not know the access token" in result.stderr and "secret" not in result.stderr


def test_the_command_line_leads_through_the_gate_and_forgets(tmp_path, home):
    assert "desktop-vlm models token" in cli("models", "get", REPO, status=1).stderr
    results = [cli("models", "token", input=f"\ufeff{ACCEPTED} \r\n".encode()), cli("models", "get", REPO)]
    assert huggingface_hub.get_token() == ACCEPTED
    assert access.token_file().is_relative_to(tmp_path)
    assert os.name != "posix" or access.token_file().stat().st_mode & 0o777 == 0o600
    results += [cli("models", "token", ACCEPTED, status=2), cli("models", "token", "--forget")]
    assert huggingface_hub.get_token() is None
    assert not any(ACCEPTED in result.stdout + result.stderr for result in results)
    assert not any(ACCEPTED.encode() in data for data in files_of(tmp_path).values())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_does_not_show_the_token():
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([*COMMAND, "models", "token"], **streams, start_new_session=True):
        shown = b""
        while b"not shown" not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, f"{ACCEPTED}\n".encode())
    while select.select([ours], [], [], 0)[0]:
        shown += os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)
    assert b"saved" in shown and ACCEPTED.encode() not in shown
    assert huggingface_hub.get_token() == ACCEPTED


@pytest.mark.parametrize("pasted", ["", "my secret words", "hf_secret\nhf_secret", "hf_secret…"])
def test_what_is_no_token_is_not_quoted_and_the_saved_one_stays(pasted):
    access.save_token(ACCEPTED)
    with pytest.raises(UsageError) as fault:
        access.save_token(pasted)
    assert "secret" not in str(fault.value)
    assert huggingface_hub.get_token() == ACCEPTED
