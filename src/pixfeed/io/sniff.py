"""Telling containers apart by their content, and saying what a file is when it is not an image."""

import re

HEAD_BYTES = 4096

# Containers with a reader of their own. No pattern here is compiled until a file needs it.
_OWN_READERS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "HDR": rb"#\?(?:RADIANCE|RGBE)",
    "AVIF": rb"\0\0..ftyp(?:avi[fs]|m[is]f1(?:....){1,8}?avi[fs])",
    "HEIF": rb"\0\0..ftyp(?:he[iv][cxms]|m[is]f1)",
}
_SIGNATURES = b"(?s)" + b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in _OWN_READERS.items())

# Containers that Pillow's plugins read, in the order tried: each one's module, and how its files start. The last ones
# have no true signature. EPS and WMF are left out because other programs draw them.
PILLOW_PLUGINS = {
    "PPM": ("Ppm", rb"P[0-6fy]"),
    "JPEG2000": ("Jpeg2K", rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n"),
    "QOI": ("Qoi", rb"qoif"),
    "PSD": ("Psd", rb"8BPS"),
    "DDS": ("Dds", rb"DDS "),
    "SGI": ("Sgi", rb"\x01\xda"),
    "SUN": ("Sun", rb"\x59\xa6\x6a\x95"),
    "PCX": ("Pcx", rb"\n[\0\2\3\5].{66}"),
    "DCX": ("Dcx", rb"\xb1\x68\xde\x3a"),
    "ICO": ("Ico", rb"\0\0\x01\0"),
    "CUR": ("Cur", rb"\0\0\x02\0"),
    "ICNS": ("Icns", rb"icns"),
    "BLP": ("Blp", rb"BLP[12]"),
    "FITS": ("Fits", rb"SIMPLE"),
    "FLI": ("Fli", rb"....[\x11\x12]\xaf.{8}[\0\3]\0"),
    "FTEX": ("Ftex", rb"FTEX"),
    "MSP": ("Msp", rb"DanM|LinS"),
    "PIXAR": ("Pixar", rb"\x80\xe8\0\0"),
    "XBM": ("Xbm", rb"\s*#define"),
    "XPM": ("Xpm", rb"/\* XPM \*/"),
    "GBR": ("Gbr", rb"(?!\0\0\0[\0-\x13])....\0\0\0[\1\2]"),
    "DIB": ("Bmp", rb"[\x0c(l|]\0\0\0"),
    "IM": ("Im", rb"Image type:"),
    "SPIDER": ("Spider", rb"\0\0\x80\x3f|\x3f\x80\0\0"),
    # Not a damaged cursor; then whether it has a palette, its kind, and the bits in a pixel.
    "TGA": ("Tga", rb"(?!\0\0\x02\0(?!\0\0)).(?:\x01[\x01\x09]|[\0\1][\2\3\x0a\x0b]).{13}[\1\x08\x0f\x10\x18\x20]"),
}

CONTAINERS = (*_OWN_READERS, *PILLOW_PLUGINS)

CAMERA_RAW = "it is a camera raw file, which is not supported; develop it first, for example with rawpy"

# These may hold a picture, such as a cover or a preview, that must not be taken for the file's content.
_OTHER_FILES = {
    rb"%PDF": "not an image but a PDF document",
    rb"%!PS|\xc5\xd0\xd3\xc6": "EPS and PostScript are not read, because their decoder starts an outside program",
    rb"PK\x03\x04|\x1f\x8b|Rar!|7z\xbc\xaf|.{257}ustar|!<arch>|07070": "not an image but an archive; unpack it first",
    rb"PAR1": "not an image but a Parquet file; open it with pf.Parquet",
    rb"\s*--[^\r\n]+\r?\n[\w-]+:|WARC/": "not an image but a multipart message, stream or web archive; unpack it first",
    rb"FUJIFILM|IIR[OS]|MMOR|IIU\0|....ftypcrx|\0MRM|FOVb|.{6}HEAPCCDR": CAMERA_RAW,
    rb"....ftyp|RIFF....(?:AVI |WAVE)|\x1aE\xdf\xa3|ID3|fLaC|OggS": (
        "not an image but a video or sound file; for a video, start the pipeline with a clip step such as "
        "UniformClip, or use Frames or Video"
    ),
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
# Binary data before a picture is the header of something that holds it: a table, a record, another image.
_BINARY = rb"[\x01-\x08\x0e-\x1a\x1c-\x1f\xf8-\xff]|[^\0\s]\0"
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
    match = re.match(_SIGNATURES, head)
    return match.lastgroup if match else None


def start_after_stray_bytes(head: bytes) -> int | None:
    """Where the image begins, if text such as a server's blank line or warning was written before it."""
    match = re.search(_SIGNATURES, head)
    if not match or match.lastgroup not in ("JPEG", "PNG", "GIF", "WEBP", "BMP") or _other_file(head):
        return None
    return None if re.search(_BINARY, head[: match.start()]) else match.start()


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
