"""An imitation of the Hugging Face hub on loopback, which logs requests and fails to order.

Its fixture is in conftest.py, as scripts/fetch_models.py uses this module without pytest:

    def test_it(hub):
        hub.add("owner/name")                  # the tiny model; or hub.add("owner/name", folder)
        hub.fail(503, 429, "cut")              # the next three requests for the weights, in turn
        hold = hub.hold()                      # the one after those stops half-way...
        ...                                    # (start a download in a thread or a child process)
        assert hold.reached.wait(30)
        hold.release()                         # ...and goes on
        assert hub.downloads("model.safetensors")

A catalogue model is served by adding its hub id. Child processes find the hub through the environment.
It takes uploads from whoever holds `hub.write_token`, and `hub.files(repo)` tells what it then has.
"""

import base64
import hashlib
import json
import re
import socket
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

WEIGHTS = "model.safetensors"
LARGE = (".safetensors", ".onnx", ".onnx_data", ".bin")  # kept in Git LFS
LISTING = "<listing>"  # stands for a file's name where the request is for the repository's description


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    name: str | None
    headers: Message


class Hold:
    """Stops an answer after `share` of its body, or before its first header if that is 0, until released."""

    def __init__(self, share):
        self.share, self.reached, self._released = share, threading.Event(), threading.Event()

    def release(self):
        self._released.set()

    def wait(self):
        self.reached.set()
        self._released.wait()


def etag(name, content, git_hash="sha1"):
    """Weights are in Git LFS, which names them by SHA-256. Other files are Git blobs."""
    if name.endswith(LARGE):
        return hashlib.sha256(content).hexdigest()
    return hashlib.new(git_hash, b"blob %d\0" % len(content) + content).hexdigest()


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Hub:
    def __init__(self, default_folder=None):
        self.requests = []
        self.honours_ranges = True
        self.gives_metadata = True  # sizes and checksums, which a plain mirror leaves out
        self.names_revisions = True
        self.git_hash = "sha1"  # or sha256, as Git allows
        self.storage = None  # another Hub, to which requests for weights are redirected
        self.refusal = None  # a status for every request, proxy requests included
        self.retry_after = None  # sent with each failing status
        self.rate_limit = None  # likewise, as the RateLimit header
        self.error_headers = {}  # and any others
        self.write_token = "hf_may_write"
        self.private = set()
        self.cards = {}  # by repository, the metadata of its model card
        self._blobs = {}
        self._default_folder = default_folder
        self._heads, self._files, self._tokens = {}, {}, {}
        self._faults, self._holds = defaultdict(deque), []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for hold in self._holds:
            hold.release()
        self._server.shutdown()
        self._server.server_close()

    def add(self, repo, folder=None, token=None):
        """Publish a folder as the newest revision, and return that. With `token`, the repository is gated."""
        folder = folder or self._default_folder
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        return self._commit(repo, {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}, token)

    def files(self, repo):
        return self._files[repo, self._heads[repo]]

    def _commit(self, repo, files, token=None):
        revision = hashlib.sha1(repr([(name, etag(name, data)) for name, data in files.items()]).encode()).hexdigest()
        self._heads[repo], self._files[repo, revision], self._tokens[repo] = revision, files, token
        return revision

    def fail(self, *faults, name=WEIGHTS, method="GET"):
        """Each spoils one request: a status, "cut" (half-way), "drop" (no answer), "corrupt", "long" or "page"."""
        self._faults[method, name].extend(faults)

    def hold(self, name=WEIGHTS, share=0.5):
        self._holds.append(Hold(share))
        self.fail(self._holds[-1], name=name)
        return self._holds[-1]

    def downloads(self, name=WEIGHTS):
        return [request for request in self.requests if (request.method, request.name) == ("GET", name)]


class _Handler(BaseHTTPRequestHandler):
    fault = None

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # clients are cancelled and killed
            super().handle()

    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)
        if listing := re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/revision/(.+))?", path):
            repo, revision, name = listing[1], listing[2] or "main", LISTING
        elif file := re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path):
            repo, revision, name = file.groups()
        else:
            repo = revision = name = None
        hub.requests.append(Request(self.command, self.path, name, self.headers))
        faults = hub._faults[self.command, name]
        self.fault = hub.refusal or (faults.popleft() if faults else None)
        if isinstance(self.fault, Hold) and not self.fault.share:
            self.fault.wait()
        revision = hub._heads.get(repo) if revision == "main" else revision
        files = hub._files.get((repo, revision))
        if self.fault == "drop":
            return
        if isinstance(self.fault, int):
            self._send(self.fault, {"Retry-After": hub.retry_after, "RateLimit": hub.rate_limit, **hub.error_headers})
        elif self.fault == "page":
            self._send(200, {"Content-Type": "text/html"}, b"<html>Sign in to use this network</html>")
        elif files is None:
            self._send(401, {"X-Error-Code": "RepoNotFound"})  # as the hub answers someone who is not signed in
        elif name == LISTING:
            siblings = [{"rfilename": name} for name in files]
            commit = {"sha": revision} if hub.names_revisions else {}
            self._answer({"id": repo, "siblings": siblings, "cardData": hub.cards.get(repo), **commit})
        elif hub._tokens[repo] and self.headers["Authorization"] != f"Bearer {hub._tokens[repo]}":
            self._send(401, {"X-Error-Code": "GatedRepo"})
        elif name not in files:
            self._send(404, {"X-Error-Code": "EntryNotFound"})
        else:
            self._send_file(hub, revision, name, files[name])

    do_HEAD = do_CONNECT = do_GET

    def do_POST(self):
        """The steps of an upload: make the repository, sort the files, send the large ones, and commit."""
        hub, path = self.server.hub, urlsplit(self.path).path
        body = self._body()
        hub.requests.append(Request(self.command, self.path, None, self.headers))
        if hub.refusal:
            self._send(hub.refusal, {})
        elif self.command == "PUT":  # to storage, whose addresses are signed
            hub._blobs[hashlib.sha256(body).hexdigest()] = body
            self._answer({})
        elif path == "/api/validate-yaml":
            self._answer({"errors": [], "warnings": []})
        elif self.headers["Authorization"] != f"Bearer {hub.write_token}":
            self._send(401, {})
        elif path == "/api/repos/create":
            asked = json.loads(body)
            repo = f"{asked['organization']}/{asked['name']}"
            is_new = repo not in hub._heads
            if is_new:
                hub._commit(repo, {})
                if asked.get("private") or asked.get("visibility") == "private":
                    hub.private.add(repo)
            self._answer({"url": f"{hub.url}/{repo}"}, 200 if is_new else 409)
        elif "/preupload/" in path:
            modes = {file["path"]: file["path"].endswith(LARGE) for file in json.loads(body)["files"]}
            files = [{"path": name, "uploadMode": "lfs" if large else "regular"} for name, large in modes.items()]
            self._answer({"files": [{**file, "shouldIgnore": False} for file in files]})
        elif path.endswith("/objects/batch"):
            actions = {"upload": {"href": f"{hub.url}/storage"}}
            self._answer({"objects": [{**blob, "actions": actions} for blob in json.loads(body)["objects"]]})
        elif commit := re.fullmatch(r"/api/models/(.+)/commit/main", path):
            files = dict(hub.files(commit[1]))
            for kind, value in ((line["key"], line["value"]) for line in map(json.loads, body.splitlines())):
                if kind == "deletedFile":
                    del files[value["path"]]
                elif kind != "header":
                    is_large = kind == "lfsFile"
                    files[value["path"]] = hub._blobs[value["oid"]] if is_large else base64.b64decode(value["content"])
            revision = hub._commit(commit[1], files)
            self._answer({"commitOid": revision, "commitUrl": f"{hub.url}/{commit[1]}/commit/{revision}"})
        else:
            self._send(404, {})

    do_PUT = do_POST

    def _body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        return body

    def _answer(self, document, status=200):
        self._send(status, {"Content-Type": "application/json"}, json.dumps(document).encode())

    def _send_file(self, hub, revision, name, content):
        tag = f'"{etag(name, content, hub.git_hash)}"' if hub.gives_metadata else None
        if hub.storage and name.endswith(".safetensors"):
            linked = {"X-Linked-Etag": tag, "X-Linked-Size": len(content)} if tag else {}
            return self._send(302, {"Location": hub.storage.url + self.path, "X-Repo-Commit": revision, **linked})
        if self.fault == "corrupt":
            content = content[:-1] + bytes([content[-1] ^ 1])
        elif self.fault == "long":
            content += bytes(1000)
        status, headers = 200, {"X-Repo-Commit": revision, "ETag": tag}
        if hub.honours_ranges and (asked := re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))):
            start = int(asked[1])
            if start >= len(content):
                return self._send(416, {"Content-Range": f"bytes */{len(content)}"})
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
            status, content = 206, content[start:]
        return self._send(status, headers, content, sized=hub.gives_metadata)

    def _send(self, status, headers, body=b"", sized=True):
        """HTTP/1.0, so a body of no stated length ends with the connection, and a cut looks like its end."""
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body) if sized else None}.items():
            if value is not None:
                self.send_header(key, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        held = isinstance(self.fault, Hold)
        first = int(len(body) * (self.fault.share if held else 0.5))
        self.wfile.write(body[:first])
        if held:
            self.fault.wait()
        if self.fault != "cut":
            self.wfile.write(body[first:])
