"""The column of times: what its numbers count, and how its dates are written."""

import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidFile
from app.files.cells import NO_VALUE, as_text, from_texts, matches, only, read_numbers, to_floats
from app.files.options import ReadOptions
from app.files.reading import Reading, quoted
from app.files.table import Chunk, Chunks
from app.records import Floats, Ints
from app.rules import MAX_SECONDS_AHEAD, NO_TIMESTAMP

ROLE, ORDERS = "timestamp", ("day-first", "month-first")
_SPREADSHEET_1970 = 25_569  # spreadsheets count days from the end of 1899
_EITHER_ORDER = r"^ *(?:[A-Za-z]+,? )?\d\d?[-/ ]\d"  # dates with dots are day-first
_LIKE_A_DATE = (
    r"^\D{0,20}(\d\d?[-/.]\w+[-/.]\d\d\b|\d\d?\D.{0,20}(19|20)\d\d($|[ ,T])"
    r"|(19|20)\d\d(\D ?\w{1,3}\D ?\d|[01]\d[0-3]\d(T|$)))"
)
_PARTS = (
    r"^ *(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<day>\d{8}|(?:\d+|[a-z]+)[a-z]*[-/., ]*(?:\d+|[a-z]+)[a-z]*[-/., ]+\d+|\d+[a-z]{3}\d+)"
    r"(?:(?:t|_|,? +(?:at )?)(?P<hour>[01]?\d|2[0-3])[:.]?(?P<minute>[0-5]\d)"
    r"(?:[:.]?(?P<second>[0-6]\d)(?:[.,]\d+)?)?[ \x{202f}]?(?P<half>[ap]m)?)? ?(?:z|utc|gmt)? ?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>[01]?\d):?(?P<zone_minute>[0-5]\d)?)?(?: \(.*\))? *$"
)
_BETWEEN_WORDS = r"(\d)(?:st|nd|rd|th)\W+|(sep)t\W+|\W+"
_DAYS = ("%d-%b-%y", "%d-%b-%Y", "%b-%d-%y", "%b-%d-%Y", "%Y-%m-%d", "%Y-%b-%d", "%Y%m%d", "%d%b%Y")


class TimeReader:
    """Reads one file's times, chunk by chunk. What it settles for one chunk holds for the rest."""

    def __init__(self, chunks: Chunks, options: ReadOptions, reading: Reading) -> None:
        self._chunks, self._reading = chunks, reading
        self._order: str = options.date_order
        self._unit: str = options.time_unit

    def read(self, chunk: Chunk) -> Ints:
        """Epoch seconds, with NO_TIMESTAMP where a row has none."""
        if (column := chunk.columns.get(ROLE)) is None:
            return np.full(len(chunk.lines), NO_TIMESTAMP, np.int64)
        if (clocks := chunk.columns.get("clock")) is not None:
            both = pc.binary_join_element_wise(*map(as_text, [column, clocks]), " ")
            column = chunk.columns[ROLE] = pc.utf8_trim_whitespace(both)
        seconds, column = np.full(len(column), np.nan), only(column, kept := chunk.kept)
        if pa.types.is_timestamp(column.type):
            seconds[kept] = to_floats(column.cast(pa.timestamp("s"), safe=False).cast(pa.int64()))
        else:
            seconds[kept] = self._from_numbers(read_numbers(column))
        if matches(column[:1], r"^\d([.,]\d{1,5})?E\+\d+$").any():
            self._reading.note("A spreadsheet has rounded the times, so they may be days off.")
        if (dated := np.isnan(seconds) & kept).any():
            dated &= ~matches(texts := as_text(chunk.columns[ROLE]), NO_VALUE)
            seconds[dated] = self._from_dates(only(texts, dated), chunk.lines[dated])
        order = f" (read {self._order}; see `--date-order`)" if self._order in ORDERS else ""
        ignore = f"to leave the times out, use `--columns {ROLE}=`"
        chunk.reject(ROLE, np.isnan(seconds) & dated, f"is not a date or a time{order}; {ignore}")
        chunk.reject(ROLE, seconds < 0, f"is before 1970; {ignore}")
        is_ahead = seconds > time.time() + MAX_SECONDS_AHEAD
        chunk.reject(ROLE, is_ahead, f"is more than a day in the future{order}")
        return np.where((seconds >= 0) & ~is_ahead, seconds, NO_TIMESTAMP).astype(np.int64)

    @np.errstate(all="ignore")
    def _from_numbers(self, numbers: Floats) -> Floats:
        if self._unit == "auto" and len(known := numbers[np.isfinite(numbers)][:1_000]):
            self._unit = self._guess_unit(known)
        if self._unit == "days":
            return np.round((numbers - _SPREADSHEET_1970) * 86_400)
        if self._unit == "digits":
            return read_dates(as_text(pa.array(numbers)), self._order)
        if self._unit == "epoch" and (numbers >= 1e11).any():
            # 1e11 is the year 5138 in seconds and 1973 in milliseconds, and so on.
            self._reading.note("Times in milliseconds or finer are cut to seconds.")
            return numbers / 1_000.0 ** np.digitize(numbers, [1e11, 1e14, 1e17])
        return numbers / 1_000 if self._unit == "milliseconds" else numbers

    def _guess_unit(self, numbers: Floats) -> str:
        reading, (low, high) = self._reading, np.quantile(numbers, [0.1, 0.9], method="nearest")
        # Whole numbers under the name that an export gives them are always epoch times.
        if reading.columns[ROLE].lower() != ROLE or (numbers % 1).any():
            if low >= _SPREADSHEET_1970 and high < 60_000:
                reading.note("Times are read as a spreadsheet's day numbers; see `--time-unit`.")
                return "days"
            if low >= 1970_01_01 and high < 2100_00_00:
                reading.note("Times are read as year, month and day; see `--time-unit`.")
                return "digits"
        if high < 100 and not reading.header and reading.separator == ",":
            raise InvalidFile(
                f"The file has no header, and {reading.columns[ROLE]} holds numbers too small for "
                "times. If ratings such as 4,5 were split at their comma, save the file with "
                f"semicolons. Otherwise use `--columns {ROLE}=` or `--time-unit seconds`."
            )
        if high < 1e8:
            reading.note("Times are read as seconds, and so are before 1974; see `--time-unit`.")
        return "epoch"

    def _from_dates(self, dates: pa.Array, lines: Ints) -> Floats:
        if self._order == "auto" and matches(dates, _EITHER_ORDER).any():
            self._order = self._proven_order()
        seconds = read_dates(dates, self._order)
        if self._order == "unproven":
            differs = np.abs(seconds - read_dates(dates, "month-first")) > 0
            for at in np.flatnonzero(differs & matches(dates, _EITHER_ORDER))[:1]:
                raise InvalidFile(
                    f"{self._reading.place(lines[at])}: the date {quoted(dates[at])} could have "
                    "the day or the month first, and no date in the file settles it. "
                    "Use `--date-order day-first` or `--date-order month-first`."
                )
        return seconds

    def _proven_order(self) -> str:
        """The order of the first date, anywhere in the file, that reads in only one way."""
        for column in (chunk.columns[ROLE] for chunk in self._chunks() if ROLE in chunk.columns):
            dates = only(as_text(column), matches(column, _EITHER_ORDER))
            for some in dates[:100], dates[100:]:
                fails = [np.isnan(read_dates(some, order)) for order in ORDERS]
                for at in np.flatnonzero(fails[0] != fails[1])[:1]:
                    order = ORDERS[int(fails[0][at])]
                    self._reading.note(f"Dates are {order}, as {quoted(some[at])} shows.")
                    return order
        return "unproven"


def read_dates(texts: pa.Array, order: str) -> Floats:
    """Epoch seconds, with NaN for whatever is not a date. A date with no zone is in UTC."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # unless all are ISO 8601
            texts[:16].cast(pa.timestamp("us", zone))  # failing is slow, so fail on a few
            return to_floats(texts.cast(pa.timestamp("us", zone)).cast(pa.int64())) // 10**6
    if matches(
        texts := pc.ascii_lower(texts), r"^\D.*:.* \d{4}$"
    ).any():  # as C's ctime writes them
        texts = pc.replace_substring_regex(texts, r"^(\D+ \d+) (\d+:.*) (\d{4})$", r"\1 \3 \2")
    parts = map(as_text, pc.extract_regex(texts, _PARTS).flatten())
    days, *clock, half, sign, zone_hour, zone_minute = parts
    days, start = days.dictionary_encode(), "%m-%d" if order == "month-first" else "%d-%m"
    spelled = pc.replace_substring_regex(days.dictionary, _BETWEEN_WORDS, r"\1\2-")
    formats = [f"{start}-%y", f"{start}-%Y", *_DAYS]
    tries = (pc.strptime(spelled, format, "s", error_is_null=True) for format in formats)
    day = to_floats(pc.coalesce(*tries).cast(pa.int64()))[np.from_dlpack(days.indices).astype(int)]
    numbers = (pc.ascii_lpad(part, 1, "0") for part in (*clock, zone_hour, zone_minute))
    hour, minute, second, zone_hour, zone_minute = map(read_numbers, numbers)
    signs = (half, "a"), (half, "p"), (sign, "-")
    is_am, is_pm, is_west = (np.from_dlpack(pc.find_substring(*each)) == 0 for each in signs)
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    offset = np.where(is_west, -1, 1) * (zone_hour * 60 + zone_minute)
    seconds = day + (hour * 60 + minute - offset) * 60 + second
    return np.where(day > -3e10, seconds, np.nan)  # %Y would take the 14 of 14-03-21


def are_times(cells: Sequence[str]) -> bool:
    """Whether most of some cells look like dates in any language, or like recent epoch times."""
    numbers, now = read_numbers(texts := from_texts(cells)), time.time()
    seconds = np.where(numbers > now, numbers / 1_000, numbers)
    fits = ((seconds > 8e8) & (seconds < now)) | matches(texts, _LIKE_A_DATE)
    return bool(fits.sum() > 0.8 * len(cells))
