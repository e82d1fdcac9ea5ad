"""Data frames in and out. pandas is imported only by those who use them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame, Series

ID_ROLES = "user", "movie"


def with_named_index(frame: "DataFrame") -> "DataFrame":
    """An index that has a name is data, as after `set_index("movie")`."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(levels) if levels else frame


def as_json_lines(frame: "DataFrame") -> bytes:
    """Unlike CSV, this keeps text such as "10.0" or "NA" as it is, and holds lists."""
    text = frame.to_json(
        orient="records", lines=True, date_format="iso", double_precision=15, default_handler=str
    )
    return text.encode()


def id_types_of(frame: "DataFrame", columns: Mapping[str, str]) -> dict[str, Any]:
    """The dtype of each id column. `columns` says which the service took for what."""
    # Ids that come back need not be among a column's categories, so those go by their own type.
    dtypes = {
        str(name): getattr(dtype, "categories", frame[name]).dtype
        for name, dtype in frame.dtypes.items()
    }
    return {role: dtypes[columns[role]] for role in ID_ROLES if columns.get(role) in dtypes}


def frame_of(items: Iterable[Mapping[str, Any]], id_types: Mapping[str, Any]) -> "DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(items))
    for role in id_types.keys() & set(frame.columns):
        frame[role] = _restored(frame[role], id_types[role])
    return frame


def distinct(ids: Iterable[Any]) -> "Series[Any]":
    import pandas as pd

    column: Series[Any] = pd.Series(ids if hasattr(ids, "dtype") else list(ids))
    return column.drop_duplicates()


def ids_in(column: "Series[Any]") -> list[str]:
    """pandas holds integers as floats once a column has had a gap."""
    values = column.tolist()
    return [str(int(id_) if isinstance(id_, float) and id_.is_integer() else id_) for id_ in values]


def of_lists(
    users: "Series[Any]", lists: list[list[Any]], first_rank: int, id_types: Mapping[str, Any]
) -> "DataFrame":
    rows = ({"rank": rank, **item} for one in lists for rank, item in enumerate(one, first_rank))
    frame = frame_of(rows, id_types)
    if frame.empty:
        frame = frame.reindex(columns=["rank", "movie"])
    frame.insert(0, "user", users.repeat([len(one) for one in lists]).reset_index(drop=True))
    return frame


def with_predictions(pairs: "DataFrame", items: Iterable[Mapping[str, Any]]) -> "DataFrame":
    found = frame_of(items, {}).reindex(columns=["rating", "std", "source", "code"])
    found = found.rename(columns={"rating": "prediction"})
    return pairs.assign(**{name: found[name].array for name in found.columns})


def _restored(ids: "Series[Any]", dtype: Any) -> "Series[Any]":
    """Ids that do not all fit the type, as when others have added theirs, stay text."""
    from pandas.api.types import is_numeric_dtype

    if not is_numeric_dtype(dtype):
        return ids.astype(dtype)
    try:
        numbers = ids.map(int)
        typed: Series[Any] = numbers.astype(dtype)
    except (OverflowError, TypeError, ValueError):
        return ids
    return (
        typed if typed.tolist() == numbers.tolist() and numbers.nunique() == ids.nunique() else ids
    )
