"""The header that HEIF and AVIF share. Their libraries tell nothing about a file until they have all of it."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

from pixfeed._util.checks import Array
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.io.pixel_format import layout_of
from pixfeed.io.stored import StoredImage, named_format

_ALPHA_KINDS = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")
_LARGEST_HEADER = 2**26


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

        coded, has_alpha = self.properties, False
        for kind, item, targets in _references(boxes.get(b"iref", b"")):
            if kind == b"dimg" and item == primary and targets:  # a grid of tiles
                coded = described.get(targets[0], {}) | coded
            elif kind == b"auxl" and primary in targets:
                has_alpha |= described.get(item, {}).get(b"auxC", b"")[4:].rstrip(b"\0").startswith(_ALPHA_KINDS)
        self._icc = coded.get(b"prof", b"")[4:]
        self.depth, is_grey = _depth_and_greyness(coded)
        self.pixel_format = named_format(("Y" if is_grey else "RGB") + "A" * has_alpha, self.depth)

    def icc(self) -> bytes:
        return self._icc

    def check_is_whole(self) -> None:
        file = io.BytesIO(self.data)
        for kind, size in _boxes(file):
            if kind in (b"meta", b"mdat") and file.tell() + size > len(self.data):
                raise cut_short()

    def as_described(self, decoded: Array) -> Array:
        """The channels that the header names. A decoder may give grey as RGB."""
        if decoded.shape[:2] != (self.height, self.width):
            raise Unreadable(f"its header gives the size {(self.height, self.width)}, its pixels {decoded.shape[:2]}")
        pixels = decoded.reshape(self.height, self.width, -1)
        layout = layout_of(self.pixel_format)
        if pixels.shape[2] == len(layout):
            return pixels
        return pixels[:, :, [0, 3]] if layout == "YA" else pixels[:, :, : len(layout)]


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


def _depth_and_greyness(properties: dict[bytes, bytes]) -> tuple[int, bool]:
    if av1 := properties.get(b"av1C"):
        return 12 if av1[2] & 0x60 == 0x60 else 10 if av1[2] & 0x40 else 8, bool(av1[2] & 0x10)
    if hevc := properties.get(b"hvcC"):
        return 8 + (hevc[17] & 7), hevc[16] & 3 == 0
    if channels := properties.get(b"pixi"):
        return channels[5], channels[4] == 1
    return 8, False
