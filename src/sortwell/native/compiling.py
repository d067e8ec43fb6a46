"""How kernels are compiled, and how their machine code is kept for the next process."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# No `parallel`: its threading layer breaks under forks and servers. No `fastmath`: results must repeat.
# Without Numba's runtime a kernel cannot allocate, and it compiles, loads and is called more quickly.
_compile = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


@cache
def _shared_code() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first loads all that compiling would need, which takes half a second."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the next process some seconds, and must not stop this one.
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Numba notices a change to a kernel's own file, but not to the helpers that it takes from this package."""
        return super()._index_key(sig, codegen), _shared_code()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code beside the source or in the user's cache folder."""
    compiled = _compile()(function)
    with suppress(RuntimeError):  # Neither folder can be written, so each process compiles anew.
        compiled._cache = _Cache(function)
    return compiled  # type: ignore[no-any-return]


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small function that only kernels call. Its code is cached as part of theirs."""
    return _compile(no_cpython_wrapper=True, forceinline=True)(function)  # type: ignore[no-any-return]
