"""URLs without their secrets, for errors, reprs and logs."""

import re

_URL = r"(\w+::)*[A-Za-z][\w+.-]+://"
# People paste passwords that hold "/" or "?" unescaped. A port, or an "@" in the path, is not one.
_USER = r"(?<=://)(?:[^/?#\s]*|[^/?#\s:@\[]*:(?!\d*/)\S*?)@(?:[^/?#\s@]*@)*"
_QUERY = r"(://[^?\n]*)\?\S*"


def is_url(path: str) -> bool:
    """Also for fsspec's chains, such as "simplecache::s3://bucket/a.tar"."""
    return "://" in path and re.match(_URL, path) is not None


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def shown_url(text: str) -> str:
    """`text` without the user, password and query of any URL in it. A path is returned as it is.

    Of a "pipe:" command only the program is kept, since any argument may be a token.
    """
    if text.startswith("pipe:"):
        return f"pipe:{''.join(text[5:].split()[:1]).partition('=')[0]} ..."
    if ":/" not in text:
        return text
    text = re.sub(r"\b(https?|ftp):/(?!/)", r"\1://", text)  # pathlib and normpath drop a slash
    return re.sub(_QUERY, r"\1", re.sub(_USER, "", text))
