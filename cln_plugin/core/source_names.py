"""Names as they come from files and layers, made safe to show and to match."""

from __future__ import annotations

import re

SECRET = re.compile(
    r"\?\S*=.*|\b(password|pwd|token|secret)=('[^']*'|\S*)"
    r"|[^/\s]*:(?!(?<=\b[a-z]:)\\)[^/\s]*@",  # a login, but not C:\maps\LST@30m.tif
    re.IGNORECASE,
)


def without_secrets(text: str) -> str:
    return SECRET.sub("", readable(text)).strip()


def file_name(uri: str) -> str:
    return re.split(r"[/\\]", without_secrets(uri))[-1]


def readable(text: str | bytes) -> str:
    """GDAL hands on whatever bytes a header has, and older software wrote Latin-1."""
    stored = text if isinstance(text, bytes) else text.encode("utf-8", "surrogateescape")
    try:
        return stored.decode("utf-8")
    except UnicodeDecodeError:
        return stored.decode("latin-1")
