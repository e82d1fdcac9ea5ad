"""How a file was understood, for dry runs, summaries and the dashboard."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from app.wording import count, respelled

SAMPLE_ROWS = 5
LISTED_ROWS = 100

_FORMATS = {"csv": "delimited text", "jsonl": "JSON", "parquet": "Parquet", "xlsx": "xlsx"}
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


class SkippedRow(BaseModel):
    line: int
    value: str
    cause: str


class Column(BaseModel):
    name: str
    meaning: str = ""  # a role, "other", "?" where the caller must say, or nothing if unused
    cells: list[str]  # the first few


class Reading(BaseModel):
    format: Literal["csv", "jsonl", "parquet", "xlsx"] = "csv"
    separator: str | None = None
    encoding: str | None = None
    header: bool = True
    columns: dict[str, str] = {}  # what it was taken for -> the file's name for it
    unused: list[str] = []
    preview: list[Column] = []
    sample: list[dict[str, Any]] = []
    notes: list[str] = []
    skipped: int = 0
    skipped_rows: list[SkippedRow] = []  # the first LISTED_ROWS

    @property
    def is_text(self) -> bool:
        """Whether cells have no types, so that only their spelling shows what they are."""
        return self.format in ("csv", "xlsx")

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def place(self, line: int) -> str:
        return f"{'Row' if self.format in ('parquet', 'xlsx') else 'Line'} {line}"

    def taken(self) -> str:
        return ", ".join(f"{role} from {quoted(name)}" for role, name in self.columns.items())

    def respell(self, spell: Callable[[str, str], str]) -> None:
        """Name options as another place than the command line has them."""
        self.notes = [respelled(note, spell) for note in self.notes]
        for row in self.skipped_rows:
            row.cause = respelled(row.cause, spell)

    def describe(self) -> list[str]:
        """Lines for a terminal."""
        split = self.separator and f"split at {_SEPARATORS.get(self.separator, self.separator)}"
        form = [_FORMATS[self.format], split, self.encoding, "" if self.header else "no header"]
        lines = [f"Format: {', '.join(filter(None, form))}."]
        if self.columns:
            lines.append(f"Columns: {self.taken()}.")
        if self.unused:
            lines.append(f"Unused columns: {listed(self.unused, LISTED_ROWS)}.")
        lines += self.notes
        if self.sample:
            lines.append("First rows:")
            lines += ["  " + "  ".join(f"{k}={v!r}" for k, v in row.items()) for row in self.sample]
        if self.skipped:
            lines.append(f"Skipped {count(self.skipped, 'invalid row')}:")
            lines += [f"  {self.place(row.line)}: {row.cause}." for row in self.skipped_rows]
            if more := self.skipped - len(self.skipped_rows):
                lines.append(f"  ... and {more:,} more.")
        return lines


def shortened(value: object) -> str:
    """A value from a file, cut to fit a message and with nothing that would drive a terminal."""
    text = "" if value is None else str(value)
    text = text if len(text) <= 80 else text[:77] + "..."
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(value: object) -> str:
    return f'"{shortened(value)}"'


def listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(map(quoted, names[:most])) + ", ..." * (len(names) > most)
