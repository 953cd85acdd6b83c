"""Who may call, what is never done for a client, and the limits."""

import base64
import io
import json
import os
import socket
import subprocess

import psutil
import pytest
from PIL import Image

import desktop_vlm
from desktop_vlm.errors import Error, UsageError
from desktop_vlm.server import limits
from tests.support.processes import COMMAND, engines, is_gone, wait_for
from tests.support.serving import call, complaint, data_url, encoded, picture, send, user

OPENAI, GENERATE, SOUND = "/v1/chat/completions", "/api/generate", "/v1/audio/transcriptions"
KEY = "a-key-for-this-test"


@pytest.mark.parametrize("path", ["/v1/models", "/api/tags"])
@pytest.mark.parametrize(
    "headers",
    [
        *(
            {"Host": host}
            for host in ("site.example", "localhost.site.example", "127.0.0.1.example:80", "a@localhost", "")
        ),
        *({"Origin": origin} for origin in ("https://site.example", "null", "http://localhost:3000", "")),
        {"Host": "host.docker.internal", "Origin": "http://host.docker.internal"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(server, path, headers):
    for method in ("GET", "OPTIONS"):
        complaint(response := call(server.port, path, None, headers, method), path, 403)
        assert not response.getheader("Access-Control-Allow-Origin")


@pytest.mark.parametrize("host", ["localhost", "LocalHost:8000", "[::1]:8000", "host.docker.internal:11435"])
def test_this_computer_s_own_names_are_taken(server, host):
    assert call(server.port, "/v1/models", None, {"Host": host}).status == 200


def test_only_loopback_is_listened_on_and_any_other_address_needs_a_key(server, model):
    listening = [each.laddr.ip for each in psutil.Process().net_connections() if each.laddr.port == server.port]
    assert set(listening) == {"127.0.0.1"}
    for host in ("0.0.0.0", "::", ""):
        with pytest.raises(UsageError, match="needs a key"):
            desktop_vlm.serve(model, host=host, port=0)
    with pytest.raises(UsageError, match="16 to"):
        desktop_vlm.serve(model, port=0, key="short")


def test_a_port_that_is_taken_is_told_before_any_model_is_fetched(server, home):
    with pytest.raises(Error, match=f"Port {server.port} is taken"):
        desktop_vlm.serve("smolvlm-500m", port=server.port)
    assert not list(home.glob("models/*"))


def test_the_command_prints_its_address_and_wants_its_key(tiny, tmp_path):
    (file := tmp_path / "key.txt").write_text(f"{KEY}\r\n", "utf-16")
    command = [*COMMAND, "serve", "--port", "0", "--model", tiny, "--device", "cpu", "--key-file", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address, _, port = process.stdout.readline().strip().rpartition(":")
            assert address == "http://127.0.0.1"
            asked = {"prompt": "A secret question", "options": {"num_predict": 1}}
            for wrong in ({}, {"Authorization": f"Bearer {KEY}x"}, {"Authorization": "Basic é"}):
                assert "key" in complaint(call(int(port), GENERATE, asked, wrong), GENERATE, 401)
                complaint(call(int(port), "/v1/models", None, wrong), "/v1/", 401)
            for right in (f"Bearer {KEY}", "Basic " + base64.b64encode(f"any:{KEY}".encode()).decode()):
                assert (
                    call(int(port), GENERATE, asked, {"Authorization": right, "Host": "laptop.example"}).status == 200
                )
            from_a_page = {"Authorization": f"Bearer {KEY}", "Origin": "https://site.example"}
            complaint(call(int(port), GENERATE, asked, from_a_page), GENERATE, 403)
            (engine,) = engines(process.pid)
        finally:
            process.terminate()
        assert "secret" not in (printed := "".join(process.communicate())) and "Traceback" not in printed
    assert process.returncode == 0 or os.name == "nt"
    wait_for(lambda: is_gone(engine))


def test_no_link_is_fetched_no_path_read_and_no_model_got(server, tiny, hub, tmp_path, home):
    (file := tmp_path / "photo.png").write_bytes(picture())
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><image href="{file}"/></svg>'.encode()
    with socket.create_server(("127.0.0.1", 0)) as site:
        site.setblocking(False)
        link = f"http://127.0.0.1:{site.getsockname()[1]}/photo.png"
        for address in (
            link,
            str(file),
            file.as_uri(),
            data_url(bytes(file)),
            data_url(drawing),
            data_url(picture()[:99]),
            "",
        ):
            assert "Picture 1" in complaint(
                call(server.port, OPENAI, {"messages": [user("What?", address)]}), OPENAI, 400
            )
            assert "Picture 1" in complaint(call(server.port, GENERATE, {"images": [address]}), GENERATE, 400)
        with pytest.raises(BlockingIOError):
            site.accept()
    for name in ("smolvlm-256m", "someone/model", str(tiny)):
        for path in (GENERATE, "/api/show", "/api/pull"):
            complaint(call(server.port, path, {"model": name, "prompt": "Hello"}), path, 404)
    form = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\nRIFF....WAVE\r\n--x--\r\n'
    refused = call(server.port, SOUND, form, {"Content-Type": "multipart/form-data; boundary=x"})
    assert "models get" in complaint(refused, SOUND, 503)
    assert not hub.requests and not list(home.glob("models/*"))
    assert str(tiny.parent) not in call(server.port, "/api/tags").text


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "multipart/form-data; boundary=x"}])
def test_sound_must_come_in_a_form(server, headers):
    assert "form" in complaint(call(server.port, SOUND, {"file": "question.wav"}, headers), SOUND, 400)


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        (lambda: [user("a")] * 1001, "1,000 messages"),
        (lambda: [user("a" * 200_001)], "200,000 characters"),
        (lambda: [user("a", *["AAAA"] * 33)], "32 pictures"),
        (lambda: [0] * 1_000_002, "1,000,000 values"),
    ],
)
def test_the_limits_of_a_conversation(server, messages, words):
    assert words in complaint(call(server.port, OPENAI, {"messages": messages()}), OPENAI, 413)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_limits_of_pixels(server, monkeypatch):
    Image.new("1", (16_000, 16_000)).save(file := io.BytesIO(), "PNG", compress_level=1)
    assert "250 megapixels" in complaint(
        call(server.port, GENERATE, {"images": [encoded(file.getvalue())]}), GENERATE, 400
    )
    monkeypatch.setattr(limits, "MOST_PIXELS", 64 * 64)
    assert "in all" in complaint(call(server.port, GENERATE, {"images": [encoded(picture())] * 2}), GENERATE, 413)


def test_a_body_that_is_too_large_is_refused_however_it_is_sent(server, monkeypatch):
    promised = {"Content-Length": "64000001", "Expect": "100-continue"}
    assert "64 MB" in complaint(call(server.port, OPENAI, b"", promised), OPENAI, 413)
    monkeypatch.setattr(limits, "MOST_BYTES", 1_000_000)
    complaint(call(server.port, GENERATE, bytes(9_000_000), {"Connection": "close"}), GENERATE, 413)  # as urllib does
    (connection := send(server.port, "/")).getresponse().read()
    connection.request("POST", GENERATE, (bytes(300_000) for _ in range(9)))  # in chunks, with no length
    assert connection.getresponse().status == 413
    connection.close()


def test_a_body_that_stops_arriving_loses_its_place(server, monkeypatch):
    monkeypatch.setattr(limits, "SILENCE_S", 0.05)
    complaint(call(server.port, GENERATE, json.dumps({}).encode(), {"Content-Length": "99"}), GENERATE, 408)
