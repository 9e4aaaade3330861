"""From data as users hold it to checked float arrays. Every refusal names its cause."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from . import labels

MAX_PARAMETERS = 3000


def aligned(**arguments: Any) -> int:
    """The common length of the arguments, whose pandas indexes must agree. Scalars fit any.

    Examples
    --------
    >>> aligned(y=[0, 1, 1], trials=5, weights=None)
    3
    """
    given = {name: x for name, x in arguments.items() if pd.api.types.is_list_like(x)}
    if not given:
        raise ValueError(f"{next(iter(arguments))} must have one entry for each row")
    for name, x in given.items():
        if isinstance(x, Mapping | Set | Iterator) or hasattr(x, "toarray"):
            raise ValueError(
                f"{name} must be a dense array, a list or a pandas object, not {type(x).__name__}"
            )
    first, *others = given
    for name in others:
        if len(given[name]) != len(given[first]):
            raise ValueError(
                f"{name} has {len(given[name])} rows, but {first} has {len(given[first])}"
            )
    if len(given[first]) == 0:
        raise ValueError(f"{first} has no rows")
    indexed = [name for name, x in given.items() if isinstance(x, pd.Series | pd.DataFrame)]
    for name in indexed[1:]:
        if not given[name].index.equals(given[indexed[0]].index):
            raise ValueError(
                f"the indexes of {indexed[0]} and {name} differ, so rows may not match"
            )
    return len(given[first])


def matrix(value: Any, argument: str, missing: bool = False) -> tuple[Array, list[str]]:
    """A copy as an (n, d) float array, and the names of its columns.

    Unnamed columns of ``X`` are x1, x2, ... NaN is allowed only if `missing`.

    Examples
    --------
    >>> matrix([[1, True]], "X")
    (array([[1., 1.]]), ['x1', 'x2'])
    """
    array = floats(value, argument)
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"{argument} must have rows and columns, not the shape {array.shape}")
    array = array.reshape(len(array), -1)
    names = [f"{argument.lower()}{j + 1}" for j in range(array.shape[1])]
    if isinstance(value, pd.Series) and value.name is not None:
        names = [str(value.name)]
    elif isinstance(value, pd.DataFrame):
        names = [str(name) for name in value.columns.tolist()]
        distinct(names, f"{argument} has more than one column")
    if np.isinf(array).any() if missing else not np.isfinite(array).all():
        bad = (np.isinf(array) if missing else ~np.isfinite(array)).sum(axis=0)
        where = [f"{n} rows of column {name!r}" for name, n in zip(names, bad, strict=True) if n]
        kind = "infinite" if missing else "NaN or infinite"
        raise ValueError(f"{argument} is {kind} in {', '.join(where)}. No row is dropped for you")
    return array, names


def distinct(names: list[str], fault: str = "a column of X and a parameter are both") -> list[str]:
    """The names, if none is repeated."""
    if len(set(names)) < len(names):
        repeated = ", ".join(repr(name) for name, n in Counter(names).items() if n > 1)
        raise ValueError(f"{fault} named {repeated}: rename it")
    return names


def vector(value: Any, argument: str, length: int | None = None) -> Array:
    """One finite column. With `length`, a single number stands for that many."""
    if length is not None and not pd.api.types.is_list_like(value):
        value = np.full(length, value)
    array, _ = matrix(value, argument)
    if array.shape[1] != 1:
        raise ValueError(f"{argument} must be one column, not {array.shape[1]}")
    return array[:, 0]


def measurements(value: Any, argument: str) -> Array:
    """A column in units that leave room for its square, and for the square of a variance."""
    array = vector(value, argument)
    if (size := max(array.max(), -array.min())) and not 1e-60 < size < 1e60:
        raise ValueError(f"{argument} is too large or too small to square: rescale it")
    return array


def counts(value: Any, argument: str, length: int | None = None) -> Array:
    """A column of whole numbers, none negative."""
    array = vector(value, argument, length)
    if (bad := (array < 0) | (array != np.rint(array))).any():
        raise ValueError(
            f"{argument} must be whole numbers, zero or more, but row {bad.argmax()} "
            f"is {array[bad][0]:g}"
        )
    return array


def flags(value: Any, argument: str, length: int | None = None) -> Any:
    """A boolean column, from booleans or from zeros and ones."""
    array = vector(value, argument, length)
    if (bad := (array != 0) & (array != 1)).any():
        raise ValueError(f"{argument} must be 0 or 1, but row {bad.argmax()} is {array[bad][0]:g}")
    return array == 1


def binomial(y: Any, trials: Any, length: int) -> tuple[Array, Array]:
    """The successes and the trials of each row.

    With no `trials`, y is 0 or 1, or has two labels of which the later is a success.

    Examples
    --------
    >>> binomial(["yes", "no"], None, 2)
    (array([1., 0.]), array([1., 1.]))
    """
    if trials is None:
        return flags(_coded(y), "y").astype(float), np.ones(length)
    y, trials = counts(y, "y"), counts(trials, "trials", length)
    if (bad := y > trials).any():
        raise ValueError(
            f"y must not exceed trials, but row {bad.argmax()} has {y[bad][0]:g} successes "
            f"in {trials[bad][0]:g}"
        )
    if not trials.any():
        raise ValueError("trials is zero in every row")
    return y, trials


def frequencies(weights: Any, length: int) -> Array | None:
    """Frequency weights, or None if every row counts once."""
    if weights is None:
        return None
    array = vector(weights, "weights", length)
    if (array < 0).any() or not array.any():
        raise ValueError("weights must not be negative, nor all zero")
    return array


def counted(weights: Array | None, *columns: Any) -> tuple[Any, ...]:
    """The weights and the columns, without the rows whose weight is zero."""
    if weights is None or weights.all():
        return weights, *columns
    return tuple(None if x is None else x[weights > 0] for x in (weights, *columns))


def expanded(weights: Array | None, length: int) -> Any:
    """The positions of the rows, each as often as its weight, which must be whole."""
    return np.repeat(
        np.arange(length), 1 if weights is None else counts(weights, "weights").astype(int)
    )


def tally(rows: Array, weights: Array) -> tuple[Array, Array]:
    """The rows sorted and counted, so that neither their order nor their grouping matters.

    Examples
    --------
    >>> [x.tolist() for x in tally(np.array([[2.0, 0], [1, 5], [2, 0], [1, 3]]), np.ones(4))]
    [[[1.0, 3.0], [1.0, 5.0], [2.0, 0.0]], [1.0, 1.0, 2.0]]
    """
    codes = pd.factorize(rows[:, 0], sort=True)[0]
    for column in rows.T[1:]:
        codes = pd.factorize(codes * len(rows) + pd.factorize(column, sort=True)[0], sort=True)[0]
    kept = np.empty((codes.max() + 1, rows.shape[1]))
    kept[codes] = rows
    return kept, np.bincount(codes, weights).astype(float)


def index(*arguments: Any) -> pd.Index | None:
    """The index of the first pandas argument, with which to label predictions."""
    return next((x.index for x in arguments if isinstance(x, pd.Series | pd.DataFrame)), None)


def blocks(given: Mapping[str, Any], **shapes: tuple[int, ...]) -> list[Array]:
    """The named arrays of a start, which must have just these keys and shapes."""
    if set(given) != set(shapes):
        raise ValueError(f"start must have the keys {list(shapes)}, not {list(given)}")
    arrays = [floats(given[name], f"start[{name!r}]") for name in shapes]
    for (name, shape), array in zip(shapes.items(), arrays, strict=True):
        if array.squeeze().shape != tuple(size for size in shape if size != 1):
            raise ValueError(f"start[{name!r}] must have the shape {shape}, not {array.shape}")
    return [array.reshape(shape) for array, shape in zip(arrays, shapes.values(), strict=True)]


def limit_parameters(count: int) -> None:
    """Refuse a model whose information matrix would be too large."""
    if count > MAX_PARAMETERS:
        raise ValueError(f"this model has {count} parameters, and the limit is {MAX_PARAMETERS}")


def floats(value: Any, argument: str) -> Array:
    """A copy as real numbers of any shape, with NaN for whatever marks a missing cell."""
    if isinstance(value, pd.DataFrame):
        if all(dtype.kind in "biuf" for dtype in value.dtypes.tolist()):
            return value.astype(float).to_numpy(copy=True)
        return np.column_stack(
            [floats(x, f"column {name!r} of {argument}") for name, x in value.items()]
        )
    try:
        array = value.to_numpy() if isinstance(value, pd.Series) else np.asanyarray(value)
        if array.dtype.kind in "mMc":
            raise TypeError(f"its type is {array.dtype}")
        if array.dtype == object:
            array = np.where(pd.isna(array), np.nan, array)
        return np.asarray(np.ma.filled(array.astype(float), np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} must hold real numbers: {error}") from None


def _coded(y: Any) -> Any:
    """A response of two labels as 0 and 1, in the order of its categories or the alphabet."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    dtype = y.dtype if hasattr(y, "dtype") else np.asarray(y).dtype
    if dtype.kind not in "OUST" or np.ndim(y) != 1:
        return y
    coded = labels.encode(y)
    levels, codes = coded.categories.tolist(), np.where(coded.codes < 0, np.nan, coded.codes)
    if pd.to_numeric(pd.Series(levels), errors="coerce").notna().all() and (
        set(levels) <= {0, 1} or not isinstance(dtype, pd.CategoricalDtype)
    ):
        return y
    if len(levels) != 2:
        raise ValueError(f"y must be 0 or 1, or have two labels, but it has {levels[:6]}")
    return pd.Series(codes, name=getattr(y, "name", None))
