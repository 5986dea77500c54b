"""A model hub on loopback that serves the folders below one root."""

import hashlib
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockHub:
    """`root`/OWNER/NAME is a repository. The owner "gated" refuses downloads, "broken" fails, and
    "mirror" does not say why a file is not found.

    Each of the next `refusals` requests gets status 429. While it `is_down`, none gets an answer.
    """

    def __init__(self, scratch):
        self.root, self.requests = scratch / "repositories", []
        self.refusals, self.is_down = 0, False
        self.commit = "c" * 40
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.home = scratch / "hub-cache"
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("HF_")},
            "HF_ENDPOINT": f"http://127.0.0.1:{self._server.server_port}",
            "HF_HOME": str(self.home),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }

    def add(self, name, files):
        for filename, content in files.items():
            path = self.root / name / filename
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)

    def downloads(self):
        return [path.split("/", 5)[5] for method, path in self.requests if method == "GET" and "/resolve/" in path]

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        hub.requests.append((self.command, self.path))
        if hub.is_down:
            return None
        if hub.refusals > 0:
            hub.refusals -= 1
            return self._answer(429)
        path = self.path.partition("?")[0]
        match = re.fullmatch(
            r"/api/models/([^/]+/[^/]+)(?:/revision/(.+))?()|/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path
        )
        if match is None:
            return self._answer(404)
        name, revision, filename = match.groups()[:3] if match[1] else match.groups()[3:]
        folder = hub.root / name
        if name.startswith("broken/"):
            return self._answer(503)
        if not folder.is_dir():
            return self._answer(404, code="RepoNotFound")
        if revision not in (None, "main", "v1", hub.commit):
            return self._answer(404, code="RevisionNotFound")
        if not filename:
            files = [{"rfilename": p.relative_to(folder).as_posix()} for p in folder.rglob("*") if p.is_file()]
            return self._answer(200, json.dumps({"id": name, "sha": hub.commit, "siblings": files}).encode())
        if name.startswith("gated/"):
            return self._answer(403, code="GatedRepo")
        if not (folder / filename).is_file():
            return self._answer(404, code="" if name.startswith("mirror/") else "EntryNotFound")
        return self._answer(200, (folder / filename).read_bytes())

    do_HEAD = do_GET

    def _answer(self, status, body=b"", code=""):
        self.send_response(status)
        etag = f'"{hashlib.sha1(body).hexdigest()}"'
        for name, value in {
            "Content-Length": len(body),
            "ETag": etag,
            "X-Repo-Commit": self.server.hub.commit,
            "X-Error-Code": code,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
