"""JPEG and MPO, through libjpeg-turbo.

libjpeg decodes whatever it is given, fills what is missing with grey, and reports only its first warning, which may
be about something harmless. So a file that draws a warning is rebuilt from its tables and scans alone and decoded
again. A warning that remains concerns the coded pixels.
"""

import re
from typing import BinaryIO

import numpy as np
import simplejpeg
from PIL import Image

from pixfeed._util.checks import Array
from pixfeed.io.containers.jpeg_markers import RESTART, Header, Scan
from pixfeed.io.containers.pillow_internals import decode_stream
from pixfeed.io.convert import to_8_bits, to_colours
from pixfeed.io.failures import Unreadable, codec, cut_short, refusal
from pixfeed.io.in_memory import as_array
from pixfeed.io.orientation import from_metadata
from pixfeed.io.pixel_format import PixelFormat
from pixfeed.io.stored import StoredImage, named_format

_END = b"\xff\xd9"
_FILLER = bytes(range(7, 255, 13)) + bytes(range(250, 0, -17))  # any varied bytes that make no marker
_MOST_PIXELS_PER_BYTE = 4096  # well past what Huffman coding can reach
_MOST_PADDING_VALUES = 16  # more varied bytes than this look like coded pixels
_LOST_SECTOR = bytes(4096)
_NOT_TRIED = "simplejpeg takes 8-bit lossy files only"
_SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")


class JpegImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        header = self._header = Header(file)
        self.height, self.width = header.height, header.width
        self._layout = header.colour_space.replace("YCCK", "CMYK")
        self.pixel_format = named_format(self._layout, header.precision)
        self.orientation = from_metadata(header.exif, header.xmp)
        self.reducible = header.precision == 8 and not header.is_lossless

    def icc(self) -> bytes:
        return b"".join(part for _, part in sorted(self._header.icc_parts.items()))

    def samples(self) -> Array:
        return self._decode(self._layout, 1)

    def colours(self, alpha: bool, reduce: int = 1) -> Array:
        layout = "RGB" if self._layout == "YCbCr" else self._layout
        pixels = to_8_bits(self._decode(layout, reduce), self._header.precision)
        return to_colours(pixels, PixelFormat.CMYK8) if layout == "CMYK" else pixels

    def _decode(self, layout: str, reduce: int) -> Array:
        header = self._header
        # simplejpeg gives no YCbCr, and picks a scale by the size it gives, which is ambiguous for a tiny image.
        is_quick = self.reducible and layout != "YCbCr" and (reduce == 1 or max(self.height, self.width) >= 16)
        is_plausible = len(self.data) * _MOST_PIXELS_PER_BYTE >= self.height * self.width
        if is_quick and is_plausible and header.has_one_scan and not header.is_arithmetic:
            pixels = self._strictly(self.data, layout, reduce)
            if not isinstance(pixels, str):
                return pixels

        scans = self._scans()
        stream = _joined(scans)
        if self.pad:
            return self._leniently(stream, layout, reduce)
        verdict = self._strictly(stream, layout, reduce) if is_quick else self._strictly(stream, "Y", 8)
        if isinstance(verdict, str):
            self.warnings.extend(_check_warning(verdict, scans))
        pixels = verdict if is_quick and not isinstance(verdict, str) else self._leniently(stream, layout, reduce)
        if isinstance(verdict, str) or header.is_arithmetic:
            # With warnings hidden or never given: bytes after a run of coded data matter only if the run was too short.
            _check_restarts(scans)
            filled = _with_zeros_and_filler(scans) if header.is_arithmetic else _with_filler(scans)
            if not np.array_equal(self._leniently(filled, layout, reduce), pixels):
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


def _with_filler(scans: list[Scan]) -> bytes:
    filled = []
    for scan in scans:
        coded = RESTART.sub(lambda marker: _FILLER + marker[0], bytes(scan.coded).rstrip(b"\xff"))
        filled.append(scan._replace(coded=memoryview(coded + _FILLER)))
    return _joined(filled)


def _with_zeros_and_filler(scans: list[Scan]) -> bytes:
    """An arithmetic encoder leaves out its final zero bytes, so the decoder silently supplies any number of them.

    Even a flat image needs only a few, except in a scan that adds a bit to the mean of each block.
    """
    last = scans[-1]
    first_coefficient, _, precision = last.lead[-3:]
    refines_means = first_coefficient == 0 and precision >> 4
    zeros = bytes(32 + (2 * last.units if refines_means else last.units // 1024))
    return _joined(scans)[:-2].rstrip(b"\xff") + zeros + _FILLER + _END


def _check_warning(warning: str, scans: list[Scan]) -> list[str]:
    """Raise if libjpeg's warning shows damage. Returns what is only doubtful; padding is not even that."""
    if "premature end" in warning.lower() or "marker 0xd9 instead of RST" in warning:
        raise cut_short(can_pad=True)
    if not (found := _SPARE_BYTES.search(warning)):
        if "subsampling" not in warning and warning != _NOT_TRIED:  # those are only kinds that simplejpeg declines
            raise refusal("the JPEG data", warning.removeprefix("Corrupt JPEG data: "))
        return []
    # Some cameras leave old data in their buffer. But a decoder that damage has thrown off course also finishes early.
    coded, count = bytes(scans[-1].coded), int(found[1])
    if found[2] != "d9" or len(set(coded[-count:])) <= _MOST_PADDING_VALUES:
        return []
    left_over = f"{count} bytes are left over when the image is full"
    if _LOST_SECTOR in coded[:-count]:
        raise Unreadable(f"the JPEG data is corrupt: part of it is zeroed, and {left_over}")
    return [f"{left_over}; some cameras write such spare bytes, but the picture may be damaged"]


def _check_restarts(scans: list[Scan]) -> None:
    for scan in scans:
        expected = (scan.units - 1) // scan.restart_interval if scan.restart_interval else 0
        numbers = bytes(marker[-1] & 7 for marker in RESTART.findall(scan.coded))[:expected]
        if len(numbers) < expected:
            raise cut_short(can_pad=True)
        if numbers != (bytes(range(8)) * (expected // 8 + 1))[:expected]:
            raise Unreadable("the JPEG data is corrupt (its restart markers are out of order)")
