"""JPEG and MPO, through libjpeg-turbo.

libjpeg decodes whatever it is given, fills what is missing with grey, and reports only its first warning, which may
be about something harmless. So a file that draws a warning is rebuilt from its tables and scans alone, and the core
follows its symbols to see whether they are damaged.
"""

import functools
import io
import re
from typing import BinaryIO

import numpy as np
import simplejpeg
from PIL import Image

from pixfeed._core import JpegDamage, find_jpeg_damage
from pixfeed._util.checks import Array
from pixfeed.io.containers.ifd import orientation_in
from pixfeed.io.containers.jpeg_markers import RESTART, Header, Scan
from pixfeed.io.containers.pillow import decode_stream
from pixfeed.io.failures import Unreadable, codec, cut_short, refusal
from pixfeed.io.pixels.convert import to_8_bits
from pixfeed.io.pixels.in_memory import as_array
from pixfeed.io.pixels.pixel_format import PixelFormat
from pixfeed.io.pixels.stored import StoredImage, named_format, to_colours

_END = b"\xff\xd9"
_FILLER = bytes(range(7, 255, 13)) + bytes(range(250, 0, -17))  # any varied bytes that make no marker
_MOST_PIXELS_PER_BYTE = 4096  # well past what Huffman coding can reach
_MOST_PADDING_VALUES = 16  # more varied bytes than this look like coded pixels
_NOT_TRIED = "simplejpeg takes 8-bit lossy files only"
_CORRUPTIONS = {
    JpegDamage.bad_table: "a scan's header or Huffman table is not valid",
    JpegDamage.bad_code: "bad Huffman code",
    JpegDamage.bad_restart: "its restart markers are out of order",
    JpegDamage.zeroed: "its end is zeroed, as after a download that was cut short",
    JpegDamage.left_over: "coded data is left over when the image is full, so some is damaged or repeated",
}
_SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")


class JpegImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        header = self._header = Header(file)
        self.height, self.width = header.height, header.width
        self._layout = header.colour_space.replace("YCCK", "CMYK")
        self.pixel_format = named_format(self._layout, header.precision)
        self.orientation = orientation_in(header.exif, header.xmp)
        self.reducible = header.precision == 8 and not header.is_lossless

    def icc(self) -> bytes:
        return b"".join(part for _, part in sorted(self._header.icc_parts.items()))

    def samples(self) -> Array:
        return self._decode(self._layout, 1)

    def colours(self, reduce: int = 1) -> Array:
        layout = "RGB" if self._layout == "YCbCr" else self._layout
        pixels = to_8_bits(self._decode(layout, reduce), self._header.precision)
        return to_colours(pixels, PixelFormat.CMYK8) if layout == "CMYK" else pixels

    def rgb_samples(self) -> Array:
        return self._decode("RGB", 1)

    def _decode(self, layout: str, reduce: int) -> Array:
        header = self._header
        # simplejpeg gives no YCbCr, and picks a scale by the size it gives, which is ambiguous for a tiny image.
        is_quick = self.reducible and layout != "YCbCr" and (reduce == 1 or max(self.height, self.width) >= 16)
        is_plausible = len(self.data) * _MOST_PIXELS_PER_BYTE >= self.height * self.width
        if is_quick and is_plausible and header.has_one_scan and not (header.is_arithmetic or self.is_irregular):
            pixels = self._strictly(self.data, layout, reduce)
            if not isinstance(pixels, str):
                return pixels

        scans = self._scans()
        stream = _joined(scans)
        if self.pad:
            return self._leniently(stream, layout, reduce)
        verdict: Array | str = _NOT_TRIED
        if header.is_arithmetic or not header.has_one_scan:
            verdict = self._strictly(stream, layout, reduce) if is_quick else self._strictly(stream, "Y", 8)
        if not header.is_arithmetic and (isinstance(verdict, str) or self.is_irregular):
            _check_symbols(scans)
        if isinstance(verdict, str):
            _check_warning(verdict, scans, header.is_arithmetic)
        pixels = verdict if is_quick and not isinstance(verdict, str) else self._leniently(stream, layout, reduce)
        if header.is_arithmetic:
            # No warning is given: bytes after the coded data matter only if it was too short.
            _check_restarts(scans)
            if not np.array_equal(self._leniently(_with_zeros_and_filler(scans), layout, reduce), pixels):
                raise cut_short(can_pad=True)
        return pixels

    def _scans(self) -> list[Scan]:
        scans, is_complete = self._header.scans(self.data)
        if not scans:
            raise cut_short("it ends before any pixel data")
        if not self.pad and not is_complete:
            raise cut_short("the JPEG's last scans are missing", can_pad=True)
        if not self.pad and not self._header.is_arithmetic and len(scans[0].coded) * 8 < scans[0].units:
            raise cut_short(can_pad=True)  # without decoding a huge image that is not there
        return scans

    def _strictly(self, stream: bytes, layout: str, reduce: int) -> Array | str:
        """The pixels, or libjpeg's first complaint."""
        if not self.reducible:
            return _NOT_TRIED
        space = "CMYK" if self._layout == "CMYK" else "GRAY" if layout == "Y" else layout
        height, width = self._reduced(reduce) if reduce > 1 else (0, 0)
        try:
            pixels: Array = simplejpeg.decode_jpeg(
                stream, space, fastdct=False, fastupsample=False, min_height=height, min_width=width, min_factor=reduce
            )
        except ValueError as error:
            return str(error)
        return ~pixels if space == "CMYK" else pixels

    def _leniently(self, stream: bytes, layout: str, reduce: int) -> Array:
        """The pixels, whatever the warnings."""
        if self._header.precision != 8:
            return self._deep_samples(stream, layout)
        mode = "L" if layout == "Y" else layout
        stored_mode = "CMYK;I" if mode == "CMYK" else mode
        picture = Image.new(mode, self._reduced(reduce)[::-1])
        if decode_stream(picture, stream, "jpeg", stored_mode, "", reduce, 0) != "whole":
            np.empty((self.height, self.width, len(mode)), np.int16)  # it says the same of no memory for coefficients
            raise Unreadable("the JPEG data is corrupt: libjpeg cannot decode it")
        return as_array(picture)

    def _deep_samples(self, stream: bytes, layout: str) -> Array:
        with codec("imagecodecs", f"{self._header.precision}-bit JPEG") as imagecodecs:
            decoded = imagecodecs.jpeg8_decode(stream, outcolorspace="GRAYSCALE" if layout == "Y" else layout)
        pixels: Array = decoded.reshape(self.height, self.width, -1)
        return 2**self._header.precision - 1 - pixels if layout == "CMYK" else pixels

    def _reduced(self, reduce: int) -> tuple[int, int]:
        return -(-self.height // reduce), -(-self.width // reduce)


def _joined(scans: list[Scan]) -> bytes:
    return b"".join([*(piece for scan in scans for piece in (scan.lead, scan.coded)), _END])


def _check_symbols(scans: list[Scan]) -> None:
    listed = [(scan.lead, bytes(scan.coded), scan.units) for scan in scans]
    listed[0] = (_usual_tables() + scans[0].lead[2:], *listed[0][1:])
    if (damage := find_jpeg_damage(listed)) is JpegDamage.cut_short:
        raise cut_short(can_pad=True)
    if damage in _CORRUPTIONS:
        raise Unreadable(f'the JPEG data is corrupt: {_CORRUPTIONS[damage]}; truncated="pad" reads it as it is')


@functools.cache
def _usual_tables() -> bytes:
    """The Huffman tables that the standard suggests, which the frames of Motion JPEG leave out."""
    Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "JPEG")
    data = file.getvalue()
    return data[data.index(b"\xff\xc4") : data.index(b"\xff\xda")]


def _with_zeros_and_filler(scans: list[Scan]) -> bytes:
    """An arithmetic encoder leaves out its final zero bytes, so the decoder silently supplies any number of them.

    Even a flat image needs only a few, except in a scan that adds a bit to the mean of each block.
    """
    last = scans[-1]
    first_coefficient, _, precision = last.lead[-3:]
    refines_means = first_coefficient == 0 and precision >> 4
    zeros = bytes(32 + (2 * last.units if refines_means else last.units // 1024))
    return _joined(scans)[:-2].rstrip(b"\xff").rstrip(b"\0") + zeros + _FILLER + _END


def _check_warning(warning: str, scans: list[Scan], is_arithmetic: bool) -> None:
    """Raise if libjpeg's warning shows damage."""
    if "premature end" in warning.lower() or "marker 0xd9 instead of RST" in warning:
        raise cut_short(can_pad=True)
    if found := _SPARE_BYTES.search(warning):
        # Arithmetic coding has no padding by which to tell spare bytes from damage.
        if is_arithmetic and found[2] == "d9" and len(set(scans[-1].coded[-int(found[1]) :])) > _MOST_PADDING_VALUES:
            raise Unreadable(f"the JPEG data is corrupt: {_CORRUPTIONS[JpegDamage.left_over]}")
    elif "subsampling" not in warning and warning != _NOT_TRIED:  # those are only kinds that simplejpeg declines
        raise refusal("the JPEG data", warning.removeprefix("Corrupt JPEG data: "))


def _check_restarts(scans: list[Scan]) -> None:
    for scan in scans:
        expected = (scan.units - 1) // scan.restart_interval if scan.restart_interval else 0
        numbers = bytes(marker[-1] & 7 for marker in RESTART.findall(scan.coded))[:expected]
        if len(numbers) < expected:
            raise cut_short(can_pad=True)
        if numbers != (bytes(range(8)) * (expected // 8 + 1))[:expected]:
            raise Unreadable("the JPEG data is corrupt (its restart markers are out of order)")
