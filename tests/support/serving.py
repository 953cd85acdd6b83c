"""A real server on loopback, and what its tests send to it."""

import base64
import http.client
import io
import json

import numpy as np
from PIL import Image


def picture(seed=0, kind="PNG", side=64):
    blocks = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(blocks).resize((side, side), Image.Resampling.BICUBIC).save(file := io.BytesIO(), kind)
    return file.getvalue()


def encoded(content):
    return base64.b64encode(content).decode()


def data_url(content, kind="image/png"):
    return f"data:{kind};base64,{encoded(content)}"


def user(text, *addresses):
    """A message in OpenAI's form."""
    images = [{"type": "image_url", "image_url": {"url": address}} for address in addresses]
    return {"role": "user", "content": [{"type": "text", "text": text}, *images]}


def send(port, path, body=None, headers=None, method=None):
    """The open connection. A body that is not bytes goes as JSON."""
    content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request(method or ("GET" if body is None else "POST"), path, content, headers or {})
    return connection


def call(port, path, body=None, headers=None, method=None):
    """The response, with its `text`, and its `json` if it is one object."""
    connection = send(port, path, body, headers, method)
    try:
        response = connection.getresponse()
        response.text = response.read().decode()
    finally:
        connection.close()
    response.json = (
        json.loads(response.text)
        if response.text and response.getheader("Content-Type") == "application/json"
        else None
    )
    return response


def complaint(response, path, status):
    """The message of an error, which must have the form of its protocol."""
    assert response.status == status, response.text
    (error,) = response.json.values()
    assert response.json.keys() == {"error"}
    if not path.startswith("/api/"):
        assert error.keys() == {"message", "type", "param", "code"}
        error = error["message"]
    assert isinstance(error, str) and error.endswith((".", "`"))
    return error
