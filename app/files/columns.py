"""Which column holds what: as the caller says, by its name, and by what is left over."""

import re
from collections.abc import Sequence

from app.errors import InvalidFile
from app.files.cells import is_number
from app.files.names import MOVIES, NOT, RATINGS, FileKind, best, plain, words
from app.files.options import ReadOptions
from app.files.reading import SAMPLE_ROWS, Column, Reading, listed, quoted, shortened
from app.files.table import Table
from app.files.times import are_times

Positions = dict[str, int]  # role -> column, from zero
OTHER = "+"  # with its name after it, the role of an attribute or of a column in a wide table

_ID_OF = r"(.+?)(?: (?:id|key|code|handle|slug|uuid)|(?<![aiou])id)"  # Place_Id or wineid, not paid
_ADVICE = {
    "user": " If the file is one person's, say whose with `--user NAME`.",
    "rating": " A file of views, plays or purchases is imported as events.",
    "type": " If all its rows are of one type, name that with `--type`.",
    "wide": " With a column for each movie, use `--wide users`; for each user, `--wide movies`.",
}


class Wanted:
    """The columns to look for in one file, and the reading that tells what was found."""

    def __init__(self, kind: FileKind, options: ReadOptions) -> None:
        self.kind, self.options, self.reading = kind, options, Reading()
        self.is_wide, self.skipped = options.wide != "no", list[str]()
        self.given: dict[str, str] = {}  # role -> a name, a number from 1, or "" for none
        entries = options.columns.split(",") if options.columns.strip() else []
        for number, entry in enumerate(entries, 1):
            word, equals, column = (part.strip() for part in entry.partition("="))
            role = word if word in kind.names else kind.role_of(word) or OTHER + word
            if word in ("", "-", "_", "skip"):
                self.skipped.append(column if equals else str(number))
            elif role in self.given or (role[0] == OTHER and kind is not MOVIES):
                rule = f"It names each of {', '.join(kind.names)} at most once"
                raise InvalidFile(f"`--columns` cannot take {quoted(entry)}. {rule}.")
            else:
                self.given[role] = column if equals else str(number)
        if entries and "=" not in options.columns:  # a list in order is complete
            self.given = dict.fromkeys(kind.names, "") | self.given

    def known_names(self, cells: Sequence[str]) -> int:
        """How many cells of a row read like column names."""
        given = set(map(plain, self.given.values())) - {""}
        names = (cell for cell in cells if len(cell) < 100 and not is_number(cell))
        return sum(plain(name) in given or bool(self.kind.role_of(name)) for name in names)

    def missing(self, found: Positions) -> list[str]:
        needed = [*self.kind.required, *(role for role, column in self.given.items() if column)]
        titled = ["movie"] if self.options.user and "title" in found else []  # needs no ids
        return [role for role in dict.fromkeys(needed) if role not in [*found, *titled]]

    def by_name(self, names: Sequence[str]) -> Positions:
        """The columns that the caller names, and then those with the best of the usual names."""
        found = {r: at for r, column in self.given.items() for at in _position(column, names)}
        is_export = list(names[: len(MOVIES.names)]) == list(MOVIES.names)
        for role, patterns in self.kind.names.items():
            fits = best(role if is_export else patterns, self._free(names, found))
            found |= {role: fits[0]} if fits and role not in self.given else {}
        return found

    def settle(self, table: Table) -> Positions:
        """All the columns to read, or a refusal. The reading is told of them either way."""
        names, reading = table.names, self.reading
        found = self.by_name(names) if reading.header else self._by_order(table)
        role = "year" if self.kind is MOVIES else "timestamp"
        times = "".join(table.values(at := found.get(role, -1)))
        if times and not re.search(r"\d", times) and role not in self.given and names[at] != "year":
            reading.note(f"The column {quoted(names[at])} holds no times, so it is not used.")
            self.skipped.append(str(at + 1))
            return self.settle(table)
        for role in [*self.missing(found), "title"] if reading.header else ():
            is_open = role in self.kind.names and role not in found | self.given
            if is_open and len(fits := self._left_over(role, table, found)) == 1:
                found[role] = fits[0]
        for at in best("*time", self._free(names, found)) if "timestamp" in found else ():
            if re.match(r"\d\d?:\d\d", "".join(table.values(at))):  # beside a column of days
                found.setdefault("clock", at)
        roles = (role for role in [*self.kind.names, "clock"] if role in found)
        reading.columns = {role: shortened(names[found[role]]) for role in roles}
        for at, name in self._free(names, found).items() if reading.header else ():
            is_rated = self.is_wide and any(map(is_number, table.values(at) or ["0"]))
            if (is_rated or self.kind is MOVIES) and not re.fullmatch(r"(Unnamed: \d+)?", name):
                found.setdefault(OTHER + name, at)
        meanings = {at: "other" if role[0] == OTHER else role for role, at in found.items()}
        reading.preview, reading.unused = [], []
        for at, name in enumerate(map(shortened, names)):
            cells = [shortened("".join(row[at : at + 1])) for row in table.head[:SAMPLE_ROWS]]
            reading.preview.append(Column(name=name, meaning=meanings.get(at, ""), cells=cells))
            if at not in meanings and (name or table.values(at)):
                reading.unused.append(name or f"column {at + 1}")
        self._check_found(table, found)
        for at in self._free(names, found):
            self._check_unused(table, found, at)
        return found

    def _free(self, names: Sequence[str], found: Positions) -> dict[int, str]:
        """The columns that have no meaning yet, and that the caller has not left out."""
        taken = {*found.values(), *(at for c in self.skipped for at in _position(c, names))}
        return {at: name for at, name in enumerate(names) if at not in taken}

    def _by_order(self, table: Table) -> Positions:
        found, order = self.by_name([""] * len(table.names)), list(self.kind.names)
        if self.kind is MOVIES and not self.given:
            if table.has_numbers(1) or any(table.head[0][len(order) :]):
                return {}
            order[2:4] = ("year", "genres") if table.has_numbers(2) else ("genres", "year")
        cells = table.values(at := order.index("timestamp")) if "count" in order else []
        if 2 * sum(len(cell) < 5 for cell in cells) > len(cells):  # too short for any time
            order[at : at + 2] = "count", "timestamp"
        if self.missing(found):
            self.reading.note("There is no header, so columns go by their order; see `--columns`.")
            roles = (role for role in order if role not in self.given)
            places = zip(roles, self._free(table.names, found), strict=False)
            found |= {r: at for r, at in places if self.kind is not MOVIES or table.values(at)}
        return found

    def _left_over(self, role: str, table: Table, found: Positions) -> list[int]:
        """The columns that could fill a role that no name has claimed."""
        free = self._free(table.names, found)
        free = {at: name for at, name in free.items() if not _has_times(table, at)}
        others = {at: n for at, n in free.items() if n and not re.match(NOT["thing"], words(n))}
        ids = [at for at, name in others.items() if re.fullmatch(_ID_OF, words(name))]
        ids, row_ids = [at for at in ids if not MOVIES.role_of(free[at])], best("id|index", others)
        if role == "title":  # as Wine_Name is beside WineID
            noun = plain(re.sub(_ID_OF, r"\1", words(table.names[found.get("movie", 0)])))
            return best(f"{noun}(name|title) *title", free)[:1]
        if self.is_wide:  # the first column that holds no ratings
            rated = {at for at in free if free[at] and table.has_numbers(at)} - {*ids, *row_ids}
            return [at for at in free if at not in rated][:1]
        if self.kind is MOVIES:
            return [at for at in ids if at < 2][:1]
        if len(self.missing(found)) > 1 or role == "type":
            return []
        if role == "rating":
            own = [at for at, name in others.items() if not re.search(NOT["own"], words(name))]
            return [at for at in own if at not in ids + row_ids and table.has_numbers(at)]
        if role == "user":
            return ids or best("name|(first|full|nick)name|email(address)?", others)[:1]
        # A row's own id never repeats, and the title beside a review's body is the review's.
        if best("(reviews?)?(body|text|content)|product.+", free):
            others = {at: name for at, name in others.items() if plain(name) != "title"}
        repeated = [at for at in row_ids if len(set(cells := table.values(at))) < len(cells)]
        titles = best(MOVIES.names["title"], others)[:1]
        return ids or repeated or titles or [at for at in others if at not in row_ids]

    def _check_found(self, table: Table, found: Positions) -> None:
        names, missing = table.names if self.reading.header else table.head[0], self.missing(found)
        if self.is_wide and len(found) == len(self.reading.columns):
            raise InvalidFile("With `--wide`, the file needs columns of numbers, and it has none.")
        if self.kind is MOVIES and not self.given and not found.keys() & {"title", "genres"}:
            if set(map(RATINGS.role_of, names)) >= set(RATINGS.required):
                raise InvalidFile("The file has ratings and no title column. Import it as ratings.")
            missing += ["title"] if missing or len(found) < 2 else []  # ids alone say nothing
        if missing:
            problem = f"The file has no {' or '.join(missing)} column"
            if column := self.given.get(missing[0]):
                problem = f"The {missing[0]} is to come from {quoted(column)}, which the file lacks"
            numeric = sum(map(table.has_numbers, range(1, len(names)))) - (len(names) == 3)
            advice = _ADVICE.get("wide" if "rating" in missing[1:] and numeric > 1 else missing[0])
            fix = f"Say which is meant with `--columns {'=NAME,'.join(missing)}=NAME`"
            shown = "Its columns are" if self.reading.header else "It has no header, and starts"
            raise InvalidFile(f"{problem}. {shown} {listed(names)}. {fix}.{advice or ''}")
        if len(set(found.values())) < len(found):
            raise InvalidFile("`--columns` takes one column for two things.")

    def _check_unused(self, table: Table, found: Positions, at: int) -> None:
        """Ask about a column that may well be meant, and mention one that could be."""
        name, role = table.names[at], self.kind.role_of(table.names[at]) or ""
        if role in found and role not in self.given:
            taken = table.names[found[role]]
            is_as_good = best(self.kind.names[role], {0: name, 1: taken})[0] == 0
            if plain(name) == plain(taken) or (is_as_good and role == "rating"):
                doubt = f"The {role} could be in {quoted(taken)} or in {quoted(name)}"
                raise InvalidFile(f"{doubt}. Choose one, as with `--columns {role}={at + 1}`.")
            self.reading.note(f"The {role} is taken from {quoted(taken)}, not from {quoted(name)}.")
        if self.options.user and RATINGS.role_of(name) == "user" and len({*table.values(at)}) > 1:
            raise InvalidFile(f"The column {quoted(name)} names several users, so omit `--user`.")
        lacks_times = "timestamp" in self.kind.names and "timestamp" not in found | self.given
        if lacks_times and _has_times(table, at) and not re.search(NOT["time"], words(name)):
            self.reading.preview[at].meaning = "?"
            raise InvalidFile(
                f"The column {quoted(name)} holds dates. If they say when each row was made, use "
                f"`--columns timestamp={name if name.isidentifier() else at + 1}`. If not, use "
                "`--columns timestamp=`, and the rows count as made now."
            )


def _has_times(table: Table, at: int) -> bool:
    is_code = re.search(r"id$|\b(isbn|ean|sku|no)\b", words(table.names[at]))
    return not is_code and are_times(table.values(at))


def _position(column: str, names: Sequence[str]) -> list[int]:
    """Where the caller's name or number for a column points, if anywhere."""
    if re.fullmatch("[0-9]{1,4}", column) and 0 < int(column) <= len(names):
        return [int(column) - 1]
    alike = [at for at, name in enumerate(names) if plain(column) and plain(name) == plain(column)]
    return ([at for at, name in enumerate(names) if column and name == column] or alike)[:1]
