"""What a caller can say about a file, and how large one may be."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.errors import TooLarge

# For uploads, downloads and unpacked archives. MovieLens 32M unpacks to under a quarter of this.
MAX_FILE_BYTES = 4 * 2**30


class ReadOptions(BaseModel):
    """Each field is a flag on the command line and a query parameter over HTTP."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: str = Field(
        default="",
        max_length=2_000,
        description="Which column holds what, by name or number (user=Customer,rating=4), "
        "or all of them in order (movie,user,-,rating).",
    )
    date_order: Literal["auto", "day-first", "month-first"] = Field(
        default="auto", description="How to read a date such as 01/02/2024."
    )
    time_unit: Literal["auto", "seconds", "milliseconds", "days"] = Field(
        default="auto",
        description="What a time counts when it is a number; days are a spreadsheet's.",
    )
    encoding: str = Field(
        default="",
        max_length=40,
        description="The encoding of text that is not UTF-8, UTF-16 or Windows-1252, e.g. cp1251.",
    )
    part: str = Field(
        default="",
        max_length=1_000,
        description="The file in a zip, or the sheet in a workbook, when several could be meant.",
    )
    skip_invalid: bool = Field(
        default=False, description="Load the valid rows and list the others, instead of refusing."
    )


class EventOptions(ReadOptions):
    type: str = Field(
        default="", max_length=40, description="The type of events in a file with no type column."
    )
    types: str = Field(
        default="",
        max_length=2_000,
        description="The types that other words stand for (4=purchase,skip=dismiss). "
        "A word with no type (search=) has its rows left out.",
    )


def check_size(size: int, what: str) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(
            f"{what} is larger than the limit of {MAX_FILE_BYTES / 2**30:g} GiB. "
            "Split it, and import the parts one after another."
        )
