"""What a video file's wrapping says and OpenCV does not pass on.

OpenCV ends a cut file just as it ends a whole one, and its frame count is only an estimate:
a trimmed phone clip, a variable rate or a longer sound track all make a whole file look short.
"""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MATROSKA, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
MP4_BOXES = (b"ftyp", b"free", b"mdat", b"moof", b"moov", b"skip", b"wide")
HEADER_BYTES = 1 << 20  # at either end of the file
CODEC_FIELDS = (
    rb"(?s)vmhd.{0,400}?stsd.{12}([ -~]{4})",  # MP4 and MOV
    rb"(?s)\x86[\x80-\xa0]V_([A-Z0-9]+)",  # Matroska and WebM
    rb"(?s)strh.{4}vids([ -~]{4})",  # AVI
)


def is_bare_stream(path: str | Path) -> bool:
    """H.264, H.265 or JPEG frames with no container, and so with no timestamps."""
    with _mapped(path) as data:
        start_code = data[:5].startswith((b"\0\0\0\1", b"\0\0\1"))
        mpeg_program = data[:4] == b"\0\0\1\xba"
        return data[:2] == JPEG_START or (
            start_code and not mpeg_program and data[4:8] not in MP4_BOXES
        )


def is_cut(path: str | Path) -> bool:
    """Whether the file stops before the end that it announces."""
    with _mapped(path) as data:
        if data[4:8] in MP4_BOXES:
            return _mp4_is_cut(data)
        if data[:4] == MATROSKA:
            return _matroska_is_cut(data)
        if data[:4] == b"RIFF":  # a writer that cannot seek leaves the size at all ones
            return len(data) - 8 < int.from_bytes(data[4:8], "little") < 0xFFFFFFFF
        if data[:4] == b"GIF8":
            return not data[-64:].rstrip(b"\0\r\n").endswith(b"\0;")
        return data[:2] == JPEG_START and data.rfind(JPEG_END) < data.rfind(b"\xff\xda")


def codec(path: str | Path) -> str | None:
    """The name of the video codec, for a file that OpenCV refuses to open."""
    with _mapped(path) as data:
        headers = data[:HEADER_BYTES] + data[-HEADER_BYTES:]
    matches = (re.search(field, headers) for field in CODEC_FIELDS)
    return next((match[1].decode() for match in matches if match), None)


@contextmanager
def _mapped(path: str | Path) -> Iterator[mmap.mmap]:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _mp4_is_cut(data: mmap.mmap) -> bool:
    start, has_index = 0, False
    while start + 8 <= len(data):
        size, kind = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8]
        if size == 1:
            size = int.from_bytes(data[start + 8 : start + 16])
        has_index |= kind == b"moov"
        if start + size > len(data) and kind in MP4_BOXES:  # phones append data of their own
            return True
        if size < 8:  # the box runs to the end of the file
            break
        start += size
    return not has_index


def _matroska_is_cut(data: mmap.mmap) -> bool:
    start = data.find(MATROSKA_SEGMENT, 0, 1024) + len(MATROSKA_SEGMENT)
    if not len(MATROSKA_SEGMENT) <= start < len(data):
        return True
    width = 9 - data[start].bit_length()  # leading zeros give the length of the size field
    unknown = (1 << 7 * width) - 1  # as live recorders write it
    size = int.from_bytes(data[start : start + width]) & unknown
    return size != unknown and start + width + size > len(data)
