"""HEIF and AVIF, which share a header. Their libraries tell nothing about a file until they have all of it."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.containers.coded_sizes import av1_sizes, hevc_sizes
from pixfeed.io.containers.pillow import first_avif_frame
from pixfeed.io.failures import PastLimit, Unreadable, codec, cut_short, refusal
from pixfeed.io.pixels.pixel_format import layout_of
from pixfeed.io.pixels.stored import StoredImage, check_inner_size, named_format

_ALPHA_KINDS = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")
_LARGEST_HEADER = 2**26
_BLOCK, _TILE = 128, 1024  # the sides of the largest that may overhang a picture
# By quarter turns anticlockwise; then mirrored top to bottom, left to right, or not at all.
_ORIENTATIONS = ((4, 2, 1), (5, 7, 8), (2, 4, 3), (7, 5, 6))


class BoxedImage(StoredImage):
    """The primary image. `properties` holds the body of each box that describes it, in the order they apply."""

    def __init__(self, file: BinaryIO) -> None:
        meta = next((file.read(min(size, _LARGEST_HEADER)) for kind, size in _boxes(file) if kind == b"meta"), b"")
        boxes = dict(_children(meta[4:]))
        if not {b"pitm", b"iprp"} <= boxes.keys():
            raise Unreadable("its header is damaged or cut short (truncated): it describes no still image")
        primary = int.from_bytes(boxes[b"pitm"][4:])
        described = _properties_by_item(boxes[b"iprp"])
        self.properties = described.get(primary, {})
        if b"ispe" not in self.properties:
            raise Unreadable("its header is damaged: it does not give the image's size")
        self.width, self.height = struct.unpack_from(">4xII", self.properties[b"ispe"])

        self._boxes, self._described, self._primary = boxes, described, primary
        self._parts: dict[int, list[int]] = {}  # the items that are decoded along with each
        coded, has_alpha = self.properties, False
        for kind, item, targets in _references(boxes.get(b"iref", b"")):
            if kind == b"dimg":
                self._parts.setdefault(item, []).extend(targets)
            elif kind == b"auxl" and described.get(item, {}).get(b"auxC", b"")[4:].startswith(_ALPHA_KINDS):
                has_alpha |= primary in targets
                for target in targets:
                    self._parts.setdefault(target, []).append(item)
            if kind == b"dimg" and item == primary and targets:  # a grid of tiles
                coded = described.get(targets[0], {}) | coded
        self._icc = coded.get(b"prof", b"")[4:]
        self.depth, is_grey = _depth_and_greyness(coded)
        self.pixel_format = named_format(("Y" if is_grey else "RGB") + "A" * has_alpha, self.depth)

    def check_is_whole(self) -> None:
        file = io.BytesIO(self.data)
        for kind, size in _boxes(file):
            if kind in (b"meta", b"mdat") and file.tell() + size > len(self.data):
                raise cut_short()

    def check_coded_sizes(self) -> None:
        """The decoders go by the sizes in the coded data, and by those of any tiles, whatever the image's own is."""
        stated = struct.unpack_from(">4xII", self.properties[b"ispe"])[::-1]
        pixels_left = 4 * (stated[0] + _TILE) * (stated[1] + _TILE)  # the image, its alpha, and the tiles of both
        bytes_left = 2**24 + 2 * len(self.data)
        places, waiting = _locations(self._boxes.get(b"iloc", b"")), [self._primary]
        while waiting:
            properties = self._described.get(item := waiting.pop(), {})
            size = struct.unpack_from(">4xII", properties[b"ispe"])[::-1] if b"ispe" in properties else stated
            is_in_header, extents = places.get(item, (False, []))
            holder = memoryview(self._boxes.get(b"idat", b"") if is_in_header else self.data)
            pieces = [holder[start : start + length if length else None] for start, length in extents]
            pixels_left -= max(size[0] * size[1], 2**10)
            bytes_left -= sum(map(len, pieces))
            if min(pixels_left, bytes_left) < 0:
                raise PastLimit("its tiles and layers hold far more than the image does, which is past the limit")
            if b"av1C" in properties or b"hvcC" in properties:
                coded = b"".join(pieces)
                for sides in hevc_sizes(properties[b"hvcC"], coded) if b"hvcC" in properties else av1_sizes(coded):
                    check_inner_size(size, *sides, _BLOCK)
            waiting += self._parts.get(item, [])
        for start in _first_samples(self.data) if self.container == "AVIF" else ():
            for sides in av1_sizes(memoryview(self.data)[start:], first_only=True):
                check_inner_size(stated, *sides, _BLOCK)

    def as_described(self, decoded: Array) -> Array:
        """The channels that the header names. A decoder may give grey as RGB."""
        if decoded.shape[:2] != (self.height, self.width):
            raise Unreadable(f"its header gives the size {(self.height, self.width)}, its pixels {decoded.shape[:2]}")
        pixels = decoded.reshape(self.height, self.width, -1)
        layout = layout_of(self.pixel_format)
        if pixels.shape[2] == len(layout):
            return pixels
        return pixels[:, :, [0, 3]] if layout == "YA" else pixels[:, :, : len(layout)]


class AvifImage(BoxedImage):
    """Through the libavif in Pillow, which gives 8 bits. imagecodecs gives 10 and 12."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        turns, mirror = self.properties.get(b"irot", b"\0"), self.properties.get(b"imir")
        self.orientation = _ORIENTATIONS[turns[0] & 3][mirror[0] & 1 if mirror else 2]

    def samples(self) -> Array:
        if self.depth == 8:
            return self.colours()
        with codec("imagecodecs", f"{self.depth}-bit AVIF at its full depth") as imagecodecs:
            self.check_is_whole()
            self.check_coded_sizes()
            return self.as_described(imagecodecs.avif_decode(self.data, index=0, numthreads=1))

    def colours(self, reduce: int = 1) -> Array:
        self.check_coded_sizes()
        try:
            frame = first_avif_frame(self.data, self.height, self.width)
        except (SyntaxError, ValueError):
            self.check_is_whole()
            raise
        return self.as_described(np.frombuffer(frame, np.uint8).reshape(self.height, self.width, -1))


class HeifImage(BoxedImage):
    """Through pillow-heif, which is never registered with Pillow.

    The crop, rotation and mirroring are part of the image, not hints, so the decoder always applies them.
    """

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        for kind, body in self.properties.items():
            if kind == b"clap":
                width, width_unit, height, height_unit = struct.unpack_from(">4I", body)
                self.width = min(self.width, int(width / width_unit + 0.5))
                self.height = min(self.height, int(height / height_unit + 0.5))
            elif kind == b"irot" and body[0] & 1:
                self.height, self.width = self.width, self.height

    def samples(self) -> Array:
        with codec("pillow_heif", "HEIF") as heif:
            self.check_is_whole()
            self.check_coded_sizes()
            try:
                file = heif.open_heif(self.data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
                return self.as_described(np.array(file[file.primary_index]))
            except RuntimeError as error:  # its word for any other error of libheif
                raise refusal("the HEIF data", error) from None


def _boxes(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Kind and body size of each box, with the file at the body."""
    position, end = 0, file.seek(0, 2)
    while position + 8 <= end:
        file.seek(position)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - position
        if position + size < file.tell():
            return
        yield kind, position + size - file.tell()
        position += size


def _children(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    file = io.BytesIO(body)
    return ((kind, file.read(min(size, len(body)))) for kind, size in _boxes(file))


def _numbers(file: BinaryIO, size: int, count: int = 1) -> tuple[int, ...]:
    return struct.unpack(f">{count}{' BH I'[size]}", file.read(size * count))


def _properties_by_item(body: bytes) -> dict[int, dict[bytes, bytes]]:
    listed = [
        # An image may have two colour boxes, so the one that holds an ICC profile gets a name of its own.
        (b"prof" if kind == b"colr" and box[:4] in (b"prof", b"rICC") else kind, box)
        for kind, box in _children(dict(_children(body)).get(b"ipco", b""))
    ]
    described: dict[int, dict[bytes, bytes]] = {}
    for kind, table in _children(body):
        if kind != b"ipma":
            continue
        file = io.BytesIO(table)
        version, flags, count = struct.unpack(">B2xBI", file.read(8))
        place_size = 2 if flags & 1 else 1
        for _ in range(count):
            (item,), (length,) = _numbers(file, 4 if version else 2), _numbers(file, 1)
            places = (place % 2 ** (8 * place_size - 1) for place in _numbers(file, place_size, length))
            described[item] = dict(listed[place - 1] for place in places if 0 < place <= len(listed))
    return described


def _references(body: bytes) -> Iterator[tuple[bytes, int, tuple[int, ...]]]:
    for kind, reference in _children(body[4:]):
        file, item_size = io.BytesIO(reference), 4 if body[0] else 2
        (item,), (count,) = _numbers(file, item_size), _numbers(file, 2)
        yield kind, item, _numbers(file, item_size, count)


def _locations(body: bytes) -> dict[int, tuple[bool, list[tuple[int, int]]]]:
    """For each item: whether its data is in the header, and the start and length of each piece."""
    file, places = io.BytesIO(body), {}

    def number(size: int) -> int:
        if len(stored := file.read(size)) < size:
            raise cut_short("it ends inside a header")
        return int.from_bytes(stored)

    version, sizes = number(4) >> 24, number(2)
    start_size, length_size, base_size, index_size = sizes >> 12, sizes >> 8 & 15, sizes >> 4 & 15, sizes & 15
    for _ in range(number(4 if version == 2 else 2)):
        item, method, _, base = map(number, (4 if version == 2 else 2, 2 if version else 0, 2, base_size))
        count = min(number(2), 2**16 if start_size or length_size else 1)
        rows = [[*map(number, (index_size if version else 0, start_size, length_size))] for _ in range(count)]
        places[item] = method & 15 == 1, [(base + start, length) for _, start, length in rows]
    return places


def _first_samples(
    body: bytes, path: tuple[bytes, ...] = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
) -> Iterator[int]:
    """Where the first frame of each track starts. An animation is decoded from those, not from its still image."""
    file = io.BytesIO(body)
    for kind, size in _boxes(file):
        if path and kind == path[0]:
            yield from _first_samples(file.read(min(size, len(body))), path[1:])
        elif not path and kind in (b"stco", b"co64"):
            yield int.from_bytes(file.read(12 if kind == b"stco" else 16)[8:])


def _depth_and_greyness(properties: dict[bytes, bytes]) -> tuple[int, bool]:
    if av1 := properties.get(b"av1C"):
        return 12 if av1[2] & 0x60 == 0x60 else 10 if av1[2] & 0x40 else 8, bool(av1[2] & 0x10)
    if hevc := properties.get(b"hvcC"):
        return 8 + (hevc[17] & 7), hevc[16] & 3 == 0
    if channels := properties.get(b"pixi"):
        return channels[5], channels[4] == 1
    return 8, False
