"""A file's bytes, text and fingerprint."""

import gzip
import hashlib
import math
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import check_memory

_BYTES_PER_CHARACTER = 8  # while a text, its cells and their numbers are all in memory


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read."""
    try:
        if path.is_dir():
            raise InputError(f"this is a folder; name the files in it, as in {path / '*.csv'}.")
        if not path.is_file():
            raise InputError("there is no such file; check the path.")
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path}: the file is cut short or damaged; copy or download it again.") from None
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror or error}).") from None


def read_bytes(path: Path, at_most: int | None = None) -> bytes:
    """The file's content or its beginning, unpacked if it is gzipped."""
    with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
        if at_most:
            return file.read(at_most)
        parts: list[bytes] = []
        size = 0
        while part := file.read(2**24):
            parts.append(part)
            size += len(part)
            check_memory(_BYTES_PER_CHARACTER * max(size, path.stat().st_size), "Reading this file")
    return b"".join(parts)


def is_gzipped(path: Path) -> bool:
    """Whether the content is gzipped, whatever the name says."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def read_text(path: Path) -> str:
    """The file's text, with composed accents and Unix line ends."""
    # The library's measure of untidiness suits prose, so it neither rejects a table nor overrules UTF-8.
    readings = charset_normalizer.from_bytes(
        read_bytes(path),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    decoded = min(readings, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if decoded is None:
        raise InputError("the file is not UTF-8, UTF-16 or Windows text; save it as CSV UTF-8.")
    text = unicodedata.normalize("NFC", str(decoded)).replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\0", "")  # fixed-width exports pad with NUL
    if not text or text.isspace():
        raise InputError("the file is empty; export or copy it again.")
    return text


def fingerprint(path: Path) -> str:
    """The SHA-256 of the file."""
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
