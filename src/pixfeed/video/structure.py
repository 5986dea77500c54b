"""Whether a container is whole. FFmpeg reads what it can of a cut or damaged one, and so would lose frames unseen."""

from pixfeed.io import sniff
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.video.files import Reader

_MATROSKA = b"\x1aE\xdf\xa3"
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
# Matroska's elements inside a cluster, and its padding. The others on the way to a frame have IDs of four bytes.
_SHORT_IDS = {0xE7, 0xA3, 0xA0, 0xA7, 0xAB, 0xAF, 0x5854, 0xBF, 0xEC}
_TRANSPORT_PACKETS = ((188, 0), (192, 4), (204, 0))  # size, and the place of the sync byte


def is_mp4(head: bytes) -> bool:
    return head[4:8] in (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")


def is_video_head(head: bytes) -> bool:
    """Whether a file starts as one of the usual containers does. AVIF and HEIF images share MP4's boxes."""
    is_known = is_mp4(head) or head.startswith(_MATROSKA) or head[8:12] == b"AVI " or _transport_packet(head)
    return bool(is_known) and not sniff.container_of(head)


def _transport_packet(head: bytes) -> int | None:
    return next((size for size, sync in _TRANSPORT_PACKETS if head[sync::size][:4] == b"GGGG"), None)


def check_whole(file: Reader, head: bytes) -> None:
    """Follow the lengths that the container states, without reading the frames."""
    end = 0
    if is_mp4(head):
        end = _end_of_boxes(file)
    elif head.startswith(_MATROSKA):
        end = _end_of_elements(file)
    elif head.startswith(b"RIFF"):
        while (header := file.read_at(end, 8)).startswith(b"RIFF") and header[4:] != b"\xff" * 4:  # unset in a stream
            end += 8 + int.from_bytes(header[4:], "little")
    elif size := _transport_packet(head):
        end = file.size + -file.size % size
    if end > file.size:
        raise cut_short(f"it has {file.size} bytes of at least {end}")


def _end_of_boxes(file: Reader) -> int:
    end, kind = 0, b""
    while len(header := file.read_at(end, 16)) >= 8:
        size, kind = int.from_bytes(header[:4]), header[4:8]
        size = int.from_bytes(header[8:]) if size == 1 else size
        if size < 8 or (end + size > file.size and kind not in (b"mdat", b"moov", b"moof")):
            return end  # a box that runs to the end of the file, or a camera's own trailer
        end += size
    return end + 8 if kind == b"moof" else end  # a fragment's frames follow its header


def _end_of_elements(file: Reader) -> int:
    at, end = 0, None
    while at < (end or file.size) <= file.size:
        header = file.read_at(at, 12).ljust(12, b"\xff")
        id_length = 9 - header[0].bit_length()
        length = 9 - header[id_length].bit_length()
        kind = int.from_bytes(header[:id_length])
        if length > 8 or not (id_length == 4 or kind in _SHORT_IDS):
            raise Unreadable(f"the video is corrupt: no Matroska element starts at byte {at}")
        unknown = 2 ** (7 * length) - 1  # the size that a live recording gives its segment and clusters
        size = int.from_bytes(header[id_length : id_length + length]) & unknown
        at += id_length + length
        if kind == _SEGMENT and size != unknown:
            end = at + size
        elif kind not in (_SEGMENT, _CLUSTER):
            at += size
    return max(at, end or 0)
