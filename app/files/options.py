"""What a caller can say about a file, and how large one may be."""

from typing import Literal

from pydantic import BaseModel, Field

from app.errors import TooLarge
from app.rules import EventType

# For uploads, downloads and unpacked archives. MovieLens 32M unpacks to under a quarter of this.
MAX_FILE_BYTES = 4 * 2**30
MAX_COLUMNS = 2_000


class ReadOptions(BaseModel, frozen=True, extra="forbid", str_max_length=20_000):
    """Each field is a flag on the command line, a query parameter, and a field on the page."""

    columns: str = Field(
        "",
        description="Which column holds what, by name or number (user=Customer,rating=4), "
        "or all of them in order (movie,user,-,rating).",
    )
    user: str = Field("", description="Whose file it is, if it is one person's.")
    wide: Literal["no", "users", "movies"] = Field(
        "no", description="What a row is, in a table with a column for each movie or user."
    )
    scale: str = Field("", description="The file's scale, such as 0-10.")
    unrated: str = Field("", description='What means "not rated": 0, a word, blank, or none.')
    unrated_as: Literal["", EventType] = Field("", description="Store unrated rows as such events.")
    date_order: Literal["auto", "day-first", "month-first"] = Field(
        "auto", description="How to read a date such as 01/02/2024."
    )
    time_unit: Literal["auto", "seconds", "milliseconds", "days"] = Field(
        "auto", description="What a time counts when it is a number; days are a spreadsheet's."
    )
    separator: str = Field("", description="What splits cells: a character, ::, tab or space.")
    encoding: str = Field("", description="The text's encoding, such as cp1250.")
    part: str = Field("", description="The file to read in a zip, or the sheet in a workbook.")
    skip_invalid: bool = Field(False, description="Load the valid rows, and list the others.")


class EventOptions(ReadOptions, frozen=True):
    type: str = Field("", description="The type of events that have none.")
    types: str = Field(
        "",
        description="The types that other words stand for (4=purchase,skip=dismiss). "
        "A word with no type (search=) has its rows left out.",
    )


def check_size(size: int, what: str) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(
            f"{what} is larger than the limit of {MAX_FILE_BYTES / 2**30:g} GiB. "
            "Split it, and import the parts one after another."
        )
