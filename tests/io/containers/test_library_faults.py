"""If a library changes or fails, a sound file gives its pixels or an error that does not blame the file."""

import ctypes
import io
import signal
import threading
import types

import pytest
import simplejpeg
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, TiffImagePlugin, _avif

import pixfeed as pf
from pixfeed.io.containers import webp
from pixfeed.io.containers.tiff import libtiff
from tests.io.makers import deep, overwritten, pillow, saved, tiff
from tests.support import encode, textured, to_pillow

IMAGE = textured(40, 56)
FAX = saved(to_pillow(IMAGE).convert("1"), "TIFF", compression="group4")
FILES = [
    *(encode(IMAGE, container) for container in ("JPEG", "PNG", "GIF", "BMP", "TGA", "TIFF", "WEBP", "AVIF", "PPM")),
    encode(IMAGE, "JPEG")[:-2],
    encode(IMAGE[:, :, 0], "BMP"),
    saved(to_pillow(IMAGE).convert("P"), "TIFF", compression="tiff_lzw"),
    tiff(deep(9, 9, 3), planarconfig="separate"),
]


def failing(error):
    def call(*_, **__):
        raise error

    return call


@pytest.mark.parametrize(
    ("owner", "name", "replacement"),
    [
        (Image, "_getdecoder", None),
        (Image, "_getdecoder", failing(TypeError("takes 3 arguments"))),
        (Image, "_getdecoder", failing(OSError("decoder not available"))),
        (Image.Image, "frombytes", failing(ValueError("unknown raw mode"))),
        (_avif, "AvifDecoder", failing(TypeError("takes 4 arguments"))),
        (simplejpeg, "decode_jpeg", failing(TypeError("unexpected keyword"))),
        (tifffile.TiffPage, "asarray", failing(RuntimeError("cannot start a thread"))),
    ],
)
def test_a_changed_library_is_never_a_decode_error(owner, name, replacement, monkeypatch):
    expected = [pf.read(data) for data in FILES]
    for switch in "PIXFEED_FAST_JPEG", "PIXFEED_FAST_PNG", "PIXFEED_FAST_BMP", "PIXFEED_FAST_TIFF":
        monkeypatch.setenv(switch, "0")
    monkeypatch.setattr(owner, name, replacement) if replacement else monkeypatch.delattr(owner, name)
    faults = 0
    for data, pixels in zip(FILES, expected, strict=True):
        try:
            assert_array_equal(pf.read(data), pixels)
        except (RuntimeError, TypeError):
            faults += 1
    assert faults


def test_skipping_does_not_hide_a_librarys_fault(monkeypatch):
    data = encode(IMAGE, "AVIF")
    monkeypatch.delattr(_avif, "AvifDecoder")
    with pytest.raises(RuntimeError, match="Pillow .* AVIF decoder.*may be sound"):
        list(pf.Pipeline([]).stream([data], batch_size=1, on_error="skip"))


def test_tifffile_reads_what_pillow_declines(monkeypatch):
    data = encode(IMAGE, "TIFF")
    monkeypatch.setenv("PIXFEED_FAST_TIFF", "0")
    monkeypatch.setattr(TiffImagePlugin, "OPEN_INFO", {})
    assert_array_equal(pf.read(data), IMAGE)


@pytest.fixture
def _no_libtiff(monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", failing(OSError("no exported functions")))
    libtiff._library.cache_clear()
    yield
    libtiff._library.cache_clear()


@pytest.mark.usefixtures("_no_libtiff")
def test_without_access_to_libtiff_only_faxes_go_unchecked_and_say_so():
    for compression in "tiff_lzw", "tiff_adobe_deflate", "jpeg":
        data = encode(IMAGE, "TIFF", compression=compression)
        assert_array_equal(pf.read(data), pillow(data))
        with pytest.raises(pf.DecodeError, match="corrupt|cut short"):
            pf.read(overwritten(data, 99, b"\xff\xd9" + b"\xff" * 99))
    with pytest.warns(pf.DecodeWarning, match="cannot be detected"):
        assert_array_equal(pf.read(FAX), pillow(FAX))


def test_ctrl_c_during_a_libtiff_callback_is_not_lost(monkeypatch):
    class Interrupting(io.BytesIO):
        def read(self, size):
            if not self.tell():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            return super().read(size)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(libtiff, "io", types.SimpleNamespace(BytesIO=Interrupting))
    try:
        with pytest.raises(KeyboardInterrupt):
            pf.read(FAX)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_without_access_to_libwebp_pillows_plugin_reads(monkeypatch):
    monkeypatch.setattr(webp, "_decoder", lambda mode: None)
    for data in encode(IMAGE, "WEBP"), encode(textured(9, 9, 4), "WEBP"):
        assert_array_equal(pf.read(data, "RGBA"), pillow(data, "RGBA"))
