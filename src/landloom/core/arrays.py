"""The array type, and the decorator for hot loops."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a hot loop. It is kept on disk, runs without the GIL and checks no bounds."""
    import numba

    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
