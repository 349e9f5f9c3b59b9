"""numba's cache of compiled code, made safe against damage: whatever cannot be used is compiled again."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class HealingCache(FunctionCache):
    """Raises a RuntimeError where no folder is writable, as numba's own does."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(sig, data)


class _CheckedFiles:
    """Stores a checksum and the key with the code.

    Damaged machine code would crash the process. So would another signature's, which the index can come to
    point at when two processes compile at once.
    """

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, code: Any) -> None:
        content = dumps((key, code))
        self._files.save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        stored = self._files.load(key)
        if stored is None or hashlib.sha256(stored[1]).digest() != stored[0]:
            return None
        stored_key, code = pickle.loads(stored[1])
        return code if stored_key == key else None
