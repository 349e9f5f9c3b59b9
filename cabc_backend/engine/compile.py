"""How the engine's functions are compiled.

Kernels release the GIL and allocate nothing: Python hands them their workspace. That lets them run without
numba's reference counting, whose atomic operations would otherwise cost more than growing a small tree.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, overload

from cabc_backend.engine.cache import HealingCache

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# numba notices a change in a kernel's own file, but not in the files of the functions that it calls.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:8]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls, and cache it on disk where there is a writable place."""
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    compiled: Any = numba.njit(function, **_OPTIONS, **options)
    if not numba.config.BOUNDSCHECK:  # the cache does not tell bounds-checked code from unchecked code
        with suppress(RuntimeError):
            compiled._cache = HealingCache(function)
    return compiled


def step(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS, **options)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function into each of its callers."""
    return step(function, forceinline=True)


def by_kind(classes: Callable[..., Any], regression: Callable[..., Any]) -> Any:
    """One inlined function out of two, chosen while compiling: `regression` if the first argument holds floats.

    So both kinds of forest share their source, and neither compiles or tests for the other's steps.
    """

    def either(*args: Any) -> Any:
        raise TypeError("Only kernels can call this function.")

    @overload(either, strict=False, jit_options={"forceinline": True, **_OPTIONS})
    def choose(*args: Any) -> Callable[..., Any]:
        return regression if isinstance(getattr(args[0], "dtype", args[0]), numba.types.Float) else classes

    return either


@intrinsic
def keep_rolled(typing: Any) -> Any:
    """Keep LLVM from unrolling the enclosing loop, by means of an empty assembly statement.

    An unrolled loop has two exits to mispredict, which costs more than it saves on a node's few rows.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return numba.types.none(), emit
