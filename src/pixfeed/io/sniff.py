"""Telling containers apart by their content, and saying what a file is when it is not an image."""

import re

HEAD_BYTES = 4096

# Containers with a reader of their own.
_SIGNATURES = re.compile(
    rb"""(?P<JPEG>\xff\xd8\xff)
    |(?P<PNG>\x89PNG\r\n\x1a\n)
    |(?P<GIF>GIF8[79]a)
    |(?P<WEBP>RIFF....WEBP)
    |(?P<BMP>BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0)
    |(?P<TIFF>II[*+]\0|MM\0[*+])
    |(?P<HDR>\#\?(?:RADIANCE|RGBE))
    |(?P<AVIF>\0\0..ftyp(?:avi[fs]|m[is]f1(?:....){1,8}?avi[fs]))
    |(?P<HEIF>\0\0..ftyp(?:he[iv][cxms]|m[is]f1))""",
    re.DOTALL | re.VERBOSE,
)

# Containers that Pillow's plugins identify, in the order tried. The last ones have no signature. EPS and WMF are left
# out because other programs draw them, and so is whatever an application has registered with Pillow.
PILLOW_PLUGINS = {
    "PPM": "Ppm",
    "JPEG2000": "Jpeg2K",
    "QOI": "Qoi",
    "PSD": "Psd",
    "DDS": "Dds",
    "SGI": "Sgi",
    "SUN": "Sun",
    "PCX": "Pcx",
    "DCX": "Dcx",
    "ICO": "Ico",
    "CUR": "Cur",
    "ICNS": "Icns",
    "BLP": "Blp",
    "FITS": "Fits",
    "FLI": "Fli",
    "FTEX": "Ftex",
    "MSP": "Msp",
    "PIXAR": "Pixar",
    "XBM": "Xbm",
    "XPM": "Xpm",
    "GBR": "Gbr",
    "DIB": "Bmp",
    "IM": "Im",
    "SPIDER": "Spider",
    "TGA": "Tga",
}

CONTAINERS = (*_SIGNATURES.groupindex, *PILLOW_PLUGINS)

CAMERA_RAW = "it is a camera raw file, which is not supported; develop it first, for example with rawpy"

# These may hold a picture, such as a cover or a preview, that must not be taken for the file's content.
_OTHER_FILES = {
    rb"%PDF": "not an image but a PDF document",
    rb"%!PS|\xc5\xd0\xd3\xc6": "EPS and PostScript are not read, because their decoder starts an outside program",
    rb"PK\x03\x04|\x1f\x8b|Rar!|7z\xbc\xaf|.{257}ustar": "not an image but an archive; unpack it first",
    rb"FUJIFILM|IIR[OS]|MMOR|IIU\0|....ftypcrx|\0MRM|FOVb|.{6}HEAPCCDR": CAMERA_RAW,
    rb"....ftyp|RIFF....(?:AVI |WAVE)|\x1aE\xdf\xa3|ID3|fLaC|OggS": "not an image but a video or sound file",
    rb"\0\x05\x16\x07": "not an image but the metadata that macOS keeps beside one (an AppleDouble file)",
    rb"\x93NUMPY": "not an image but a NumPy file; load it with numpy.load and pass the array",
    rb"\xff\x0a|\0\0\0\x0cJXL ": "JPEG XL is not supported",
    rb"\0\0\x01\0|icns|BLP[12]": "an icon or texture that is damaged or cut short (truncated)",
    rb"8BPS(?:\0\x02|.{18}\0[\x10\x20])": "Photoshop's large (PSB) and deeper than 8-bit files are not supported",
    rb"8BPS": "a Photoshop file whose header is not valid",
    rb"v/1\x01": "OpenEXR is not supported",
    rb".{128}DICM": "DICOM is not supported",
    rb".?PNG[\r\n]|\xef\xbf\xbdPNG": "the PNG signature is damaged, as happens when a file is copied as text",
}
# Another image's header, or a JPEG's signature with one byte changed.
_BEFORE_A_THUMBNAIL = re.compile(
    rb"Exif\0|JF(IF|XX)\0|8BIM|II[*+]\0|MM\0[*+]|IHDR|8BPS|\A(.\xd8\xff|\xff.\xff|\xff\xd8.)", re.DOTALL
)
_TEXTS = {
    rb"version https://(?:git-lfs|hawser)": "not an image but a Git LFS pointer; fetch the file with 'git lfs pull'",
    rb"/annex/objects/": "not an image but a git-annex pointer; fetch the file with 'git annex get'",
    rb"(?:<[?!](?!doctype html)[^>]*>\s*)*<svg": "SVG drawings are not supported; render it to PNG first",
    rb"<\?xml": "not an image but XML text, perhaps an error page saved by a failed download",
    rb"<[!a-z]": "not an image but an HTML page, perhaps an error page saved by a failed download",
    rb"\{\s*\"": "not an image but JSON text, perhaps an error message saved by a failed download",
    rb"data:image/|/9j/|iVBORw0KGgo": "not an image but base64 text; decode it first",
}


def container_of(head: bytes) -> str | None:
    match = _SIGNATURES.match(head)
    return match.lastgroup if match else None


def start_after_stray_bytes(head: bytes) -> int | None:
    """Where the image begins, if something such as a server's blank line or warning was written before it."""
    match = _SIGNATURES.search(head)
    if not match or match.lastgroup not in ("JPEG", "PNG", "GIF", "WEBP", "BMP") or _other_file(head):
        return None
    return None if _BEFORE_A_THUMBNAIL.search(head[: match.start()]) else match.start()


def why_not_an_image(head: bytes) -> str:
    if not head:
        return "the file is empty"
    if cause := _other_file(head):
        return cause
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    for pattern, cause in _TEXTS.items():
        if re.match(pattern, text, re.IGNORECASE):
            return cause
    if not any(head):
        return "not an image: it starts with nothing but zero bytes, as an unfinished download or copy may"
    if len(head) < 32:
        return f"not an image, or cut short (truncated): it holds only {head!r}"
    return f"not an image in any known container: it starts with {head[:16]!r}"


def _other_file(head: bytes) -> str | None:
    return next((cause for pattern, cause in _OTHER_FILES.items() if re.match(pattern, head, re.DOTALL)), None)
