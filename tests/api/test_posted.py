from typing import Annotated

import pytest
from pydantic import TypeAdapter, ValidationError

from app.api.posted import Posted
from app.services.batch import Batch
from app.services.schemas import MAX_BATCH, NewEvent, NewRating

VALUES = [
    *[
        r"0",
        r"-0",
        r"1",
        r"-1",
        r"1.0",
        r"4.5",
        r"1e2",
        r"1e999",
        r"NaN",
        r"1000001",
        r"true",
        r"null",
        r"[]",
        r"{}",
        r"007",
    ],
    *[
        r'""',
        r'"1"',
        r'"view"',
        r'"rating"',
        r'"a\n"',
        r'"\ud800"',
        r'"é"',
        r'"2020-01-01T10:00Z"',
        r'"1969-01-01"',
    ],
    *("9" * 30, "9" * 129, "9" * 5000, f'"{"x" * 129}"', "[" * 5000 + "]" * 5000, None),
]


@pytest.mark.parametrize(
    ("item", "good"), [(NewRating, {"rating": "4"}), (NewEvent, {"type": '"play"'})]
)
def test_the_quick_reading_of_an_array_agrees_with_the_schema(item, good):
    posted, accepted = Posted(item), 0
    schema = TypeAdapter(Annotated[Batch, posted])

    def body(copies=1, **changes):
        fields = {"user": "1", "movie": '"m"'} | good | changes
        text = ",".join(f'"{name}":{value}' for name, value in fields.items() if value)
        return f"[{','.join([f'{{{text}}}'] * copies)}]".encode()

    names = *NewEvent.__annotations__, "rating"
    for text in body(MAX_BATCH + 1), *(body(**{n: value}) for n in names for value in VALUES):
        try:
            expected = vars(schema.validate_json(text))
        except ValidationError:
            expected = None
        quick = posted.read_array(text)
        assert (quick and vars(quick)) == expected, text[:200]
        accepted += bool(quick)
    assert accepted > 30
