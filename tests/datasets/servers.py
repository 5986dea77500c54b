"""Servers on loopback: HTTP with ranges, rclone's S3, and a proxy that counts, delays and breaks what passes."""

import contextlib
import http.server
import os
import re
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

HOST = "127.0.0.1"
KEY, SECRET = "test-key", "test-secret"
# The S3 client looks for no credentials or settings of its own, on this machine or beyond it.
CLIENT_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "NO_PROXY": HOST,
    "no_proxy": HOST,
}


def s3_options(port):
    return {
        "key": KEY,
        "secret": SECRET,
        "endpoint_url": f"http://{HOST}:{port}",
        "client_kwargs": {"region_name": "us-east-1"},
    }


class Server(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 128

    def __init__(self, handler):
        super().__init__((HOST, 0), handler)
        self.port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Connections break on purpose."""


def http_server(folder, ranges=True):
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self):
            path = Path(folder, self.path.partition("?")[0].lstrip("/"))
            if not path.is_file():
                return self.send_error(404)
            data = path.read_bytes()
            asked = ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            data = data[int(asked[1]) : int(asked[2]) + 1] if asked else data
            self.send_response(206 if asked else 200)
            self.send_header("Content-Length", len(data))
            self.send_header("ETag", path.stat().st_mtime_ns)
            self.end_headers()
            return self.wfile.write(data if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    return Server(Handler)


@contextlib.contextmanager
def s3_server(folder):
    """Each subfolder is a bucket. Gives the port."""
    command = ["rclone", "serve", "s3", str(folder), f"--addr={HOST}:0", f"--auth-key={KEY},{SECRET}"]
    options = ["--config=", "--etag-hash=", "--dir-cache-time=0", "--buffer-size=0"]
    with subprocess.Popen(command + options, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(int(found[1]) for line in process.stderr if (found := re.search(rf"//{HOST}:(\d+)", line)))
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield port
        finally:
            process.kill()


class Proxy(Server):
    """`fault(number)` may spoil a request: "drop" the connection, "cut" the answer, or answer with a status."""

    def __init__(self, target):
        super().__init__(_Relay)
        self.target, self.delay, self.fault, self.lock = target, 0, lambda number: None, threading.Lock()
        self.reset()

    def reset(self):
        self.requests = self.bytes = self.waiting = self.most_waiting = 0


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, self.cut = self.server, False
        with socket.create_connection((HOST, proxy.target)) as upstream:
            for end in upstream, self.request:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.answer, args=(upstream,), daemon=True).start()
            try:
                # A request without a body arrives in one piece.
                while (request := self.request.recv(65536)) and (fault := self.admit()) != "drop":
                    if isinstance(fault, int):
                        self.request.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % fault)
                    else:
                        self.cut = fault == "cut"
                        upstream.sendall(request)
            finally:
                upstream.shutdown(socket.SHUT_RDWR)

    def admit(self):
        proxy = self.server
        with proxy.lock:
            proxy.requests += 1
            proxy.waiting += 1
            proxy.most_waiting = max(proxy.most_waiting, proxy.waiting)
            fault = proxy.fault(proxy.requests)
        time.sleep(proxy.delay)
        with proxy.lock:
            proxy.waiting -= 1
        return fault

    def answer(self, upstream):
        buffer = memoryview(bytearray(1 << 20))
        with contextlib.suppress(OSError):
            while count := upstream.recv_into(buffer):
                with self.server.lock:
                    self.server.bytes += count
                is_cut = self.cut and count > 1000
                self.request.sendall(buffer[: count - 100 * is_cut])
                if is_cut:
                    break
            self.request.shutdown(socket.SHUT_RDWR)
