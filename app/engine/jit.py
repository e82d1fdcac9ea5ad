"""How numeric kernels are compiled, and how they are run on every core."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar, cast

import numba
import numpy as np
from threadpoolctl import threadpool_limits

Function = TypeVar("Function", bound=Callable[..., object])

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning, so that a
# diverging fit can be seen.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile with Numba on first call, cached on disk. The result runs without the GIL."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compile_(function))


def for_kernels(array: np.ndarray, dtype: type) -> np.ndarray:
    """The one layout that kernels are compiled for; any other would compile during a request."""
    return np.require(array, dtype, ["C", "A", "W", "E"])


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """A thread for each core to run kernels on, with BLAS kept out of their way."""
    with threadpool_limits(1), ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        yield pool
