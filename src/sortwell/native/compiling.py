"""The one set of options with which kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

# No `parallel`: its threading layer breaks under forks and servers. No `fastmath`: results must repeat.
_compile = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code beside the source or in the user's cache folder."""
    try:
        return _compile(cache=True)(function)  # type: ignore[no-any-return]
    except RuntimeError:  # Neither folder can be written, so each process compiles anew.
        return _compile()(function)  # type: ignore[no-any-return]


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small function that only kernels call. Its code is cached as part of theirs."""
    return _compile(no_cpython_wrapper=True, forceinline=True, _nrt=False)(function)  # type: ignore[no-any-return]
