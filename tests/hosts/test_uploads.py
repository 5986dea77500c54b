"""The documented upload handler, on loopback."""

import http.client
import json
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.server import ThreadingHTTPServer

from tests.hosts.manual import run_block
from tests.support import encode, textured


def claiming(height, width):
    """A small PNG whose header gives this size."""
    data = encode(textured(8, 8))
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def test_sound_damaged_and_oversized_uploads_from_eight_threads(tmp_path):
    (secret := tmp_path / "secret.png").write_bytes(encode(textured(56, 56)))
    photo = encode(textured(112, 140), "JPEG")
    uploads = [  # the body, its stated length, and the status and words of the answer
        (photo, None, 200, "[1, 8, 10]"),
        (encode(textured(56, 84, 4)), None, 200, "[1, 4, 6]"),
        (encode(textured(84, 56), "WEBP"), None, 200, "[1, 6, 4]"),
        (photo[:1500], None, 400, "cut short"),
        (b"", None, 400, "empty"),
        (bytes(secret), None, 400, "images[0]"),
        (encode(textured(56, 56), "TIFF"), None, 400, "allows only"),
        (encode(textured(2, 500)), None, 400, "200 times"),
        (encode(textured(56, 56, 1).astype("uint16") * 16), None, 400, "value_range"),
        (claiming(30_000, 30_000), None, 413, "pixel_limit=50000000"),
        (b"", 10**9, 413, "bytes"),
        (b"", -1, 411, "Content-Length"),
    ]

    def post(upload):
        body, length, status, words = upload
        connection = http.client.HTTPConnection(*server.server_address, timeout=60)
        connection.request("POST", "/", body, {"Content-Length": length or len(body)})
        with connection.getresponse() as response:
            answer = json.dumps(json.load(response))
        assert (response.status, words in answer) == (status, True), answer

    with ThreadingHTTPServer(("127.0.0.1", 0), run_block("class Upload")["Upload"]) as server:
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(post, uploads * 8))
        finally:
            server.shutdown()
