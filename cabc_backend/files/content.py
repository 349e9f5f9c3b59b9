"""A file's bytes, text and fingerprint."""

import gzip
import hashlib
import math
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import charset_normalizer

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import MOST_COLUMNS, MOST_ITEMS, check_memory

SEPARATORS = "\t;|,"  # by precedence: the later ones are the likelier to stand inside values

_BYTES_PER_CHARACTER = 8  # while a text, its cells and their numbers are all in memory
_MOST_PACKED = 300  # times; a table of 99% zeros shrinks by less than a third of that
_SMALL = 50_000_000  # bytes, which may be packed however well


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
    if at_most is None:
        return b"".join(_parts(path))
    with _opened(path) as file:
        return file.read(at_most)


def _opened(path: Path) -> BufferedIOBase:
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def _parts(path: Path) -> Iterator[bytes]:
    size = 0
    with _opened(path) as file:
        while part := file.read(2**24):
            size += len(part)
            check_packing(path.stat().st_size, size)
            check_memory(_BYTES_PER_CHARACTER * max(size, path.stat().st_size), "Reading this file")
            yield part


def _text_parts(path: Path, most_lines: int) -> Iterator[bytes]:
    """The parts of a text, as long as it could hold a table within the limits."""
    n_lines = n_separators = 0
    for part in _parts(path):
        n_lines += part.count(b"\n") or part.count(b"\r")
        n_separators += max(map(part.count, SEPARATORS.encode()))
        if n_lines > most_lines:
            raise InputError(
                f"the file has more than {most_lines:,} lines, which is past the limit for a table; "
                "use a part of its rows."
            )
        if n_separators > 2 * MOST_COLUMNS * (n_lines + 1):  # a number may have a comma of its own
            raise InputError(
                f"the file's lines have more cells than the limit of {MOST_COLUMNS:,} columns; use fewer columns."
            )
        yield part


def check_packing(packed: int, unpacked: int) -> None:
    """Refuse a small file that would take gigabytes to read, and can hardly hold data. The sizes are in bytes."""
    if unpacked > max(_SMALL, _MOST_PACKED * packed):
        raise InputError(
            f"the file unpacks to over {_MOST_PACKED} times its size, so it holds little but repeats; "
            "if it is the right one, save it as plain CSV."
        )


def is_gzipped(path: Path) -> bool:
    """Whether the content is gzipped, whatever the name says."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def read_text(path: Path, most_lines: int = MOST_ITEMS) -> str:
    """The file's text, with composed accents and Unix line ends."""
    # The library's measure of untidiness suits prose, so it neither rejects a table nor overrules UTF-8.
    readings = charset_normalizer.from_bytes(
        b"".join(_text_parts(path, most_lines)),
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
