"""How numeric kernels are compiled, and how they are run on every core."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
import numpy as np
from numba.core import caching
from threadpoolctl import threadpool_limits

Function = TypeVar("Function", bound=Callable[..., object])

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning, so that a
# diverging fit can be seen.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


@cache
def _source_digest() -> str:
    engine = Path(__file__).parent
    files = [engine.parent / "records.py", *sorted(engine.rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class _KeyedOnTheEngine:
    """Numba checks only a kernel's own file, and would miss an edit to a kernel that it calls."""

    def get_source_stamp(self) -> str:
        return _source_digest()


class InChosenFolder(_KeyedOnTheEngine, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Under NUMBA_CACHE_DIR."""


class BesideTheSource(_KeyedOnTheEngine, caching.InTreeCacheLocator):  # type: ignore[misc]
    """In `__pycache__`."""


class InHomeFolder(_KeyedOnTheEngine, caching.UserWideCacheLocator):  # type: ignore[misc]
    """In the account's cache folder."""


_LOCATORS = InChosenFolder, BesideTheSource, InHomeFolder


def kernel(function: Function) -> Function:
    """Compile with Numba on first call, cached on disk. The result runs without the GIL."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    numba.config.CACHE_LOCATOR_CLASSES = ",".join(f"{__name__}.{one.__name__}" for one in _LOCATORS)
    with suppress(RuntimeError):  # none of those can be written to, so each process compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def for_kernels(array: np.ndarray, dtype: type) -> np.ndarray:
    """The one layout that kernels are compiled for; any other would compile during a request."""
    return np.require(array, dtype, ["C", "A", "W", "E"])


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """A thread for each core to run kernels on, with BLAS kept out of their way."""
    with threadpool_limits(1), ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        yield pool
