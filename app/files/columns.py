"""Which column holds what: the names that people use, and the `columns` option."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn, TypeAlias

from app.errors import InvalidFile
from app.files.reading import listed, quoted

Positions: TypeAlias = dict[str, int]  # role -> column, from zero

_THINGS = "movie item product book article film anime game song track recipe business content show"
_THING_IDS = " ".join(f"{thing}id" for thing in _THINGS.split()) + " iid"
_PEOPLE = "user customer reviewer member reader viewer visitor client account person profile rater"
_PEOPLE_IDS = " ".join(f"{person}id" for person in _PEOPLE.split())
_TITLES = "title movietitle booktitle itemtitle producttitle primarytitle moviename itemname"


@dataclass(frozen=True)
class Kind:
    """A kind of file. Roles are in the order of a file with no header; names, the best first."""

    name: str
    names: dict[str, str]
    required: tuple[str, ...]
    file_names: tuple[str, ...]  # patterns for its file in a zip, the best first
    example: str
    advice: dict[str, str] = field(default_factory=dict)  # for a file that lacks this role

    def role_of(self, word: str) -> str | None:
        return next((r for r, names in self.names.items() if plain(word) in names.split()), None)


RATINGS = Kind(
    "ratings",
    {
        "user": f"{_PEOPLE_IDS} uid custid {_PEOPLE} username profilename",
        "movie": f"{_THING_IDS} isbn isbn13 asin parentasin sku {_THINGS} imdbid tmdbid tconst "
        + _TITLES,
        "rating": "rating ratings bookrating movierating itemrating productrating userrating "
        "yourrating myrating ratingvalue stars starrating star overall score userscore "
        "reviewscore rate grade vote value preference",
        "timestamp": "timestamp ratingtimestamp unixtimestamp unixtime unixreviewtime epoch ts "
        "timestampms ratedat datetime date time daterated ratingdate ratedon reviewdate "
        "reviewtime updatedat createdat created",
    },
    required=("user", "movie", "rating"),
    file_names=(r"ratings?\.\w+|u\.data", r".*rating.*"),
    example="user=NAME,movie=NAME,rating=NAME",
    advice={"rating": " A file of views, plays or purchases is imported as events."},
)
EVENTS = Kind(
    "events",
    {
        "user": RATINGS.names["user"] + " anonymousid sessionid",
        "movie": RATINGS.names["movie"] + " stockcode artistid artist",
        "type": "eventtype event eventname actiontype action behaviortype behavior behaviour "
        "interactiontype interaction activity type kind",
        "timestamp": f"timestamp eventtimestamp eventtime {RATINGS.names['timestamp']} eventdate "
        "occurredat viewedat playedat watchedat purchasedat purchasedate orderdate invoicedate",
        "count": "count eventcount playcount listencount viewcount plays quantity qty",
    },
    required=("user", "movie", "type"),
    file_names=(r"events?\.\w+", r".*(event|interaction|transaction).*"),
    example="user=NAME,movie=NAME,type=NAME",
    advice={"type": " If all its rows are of one type, name that with --type."},
)
MOVIES = Kind(
    "movies",
    {
        "movie": f"{_THING_IDS} id isbn isbn13 asin parentasin sku {_THINGS} imdbid tmdbid tconst",
        "title": f"{_TITLES} productname bookname name headline originaltitle {_THINGS}",
        "genres": "genres genre categories category tags",
        "year": "year releaseyear yearofrelease yearofpublication publicationyear startyear "
        "originalpublicationyear releasedate released published date",
        "hidden": "hidden ishidden",
    },
    required=("movie",),
    file_names=(r"movies?\.\w+|u\.item", r".*(movie|item|book|product|article|catalog)s?\.\w+"),
    example="movie=NAME,title=NAME",
)


def plain(name: str) -> str:
    """`User ID`, `user_id` and `userId` are one name. A unit in brackets is dropped."""
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    return re.sub(r"(?<=.)[(\[].*[)\]]\s*$|:(token|float)$|[\W_]", "", name)


class Wanted:
    """The columns to look for in one file: those that the caller named, then the usual names."""

    def __init__(self, kind: Kind, option: str) -> None:
        self.kind = kind
        self.given: dict[str, str] = {}  # role -> a name, a number from 1, or "" for none
        entries = option.split(",") if option.strip() else []
        for number, entry in enumerate(entries, 1):
            word, equals, column = (part.strip() for part in entry.partition("="))
            if word in ("", "-", "_") and not equals:
                continue
            role = word if word in kind.names else kind.role_of(word)
            if role is None or role in self.given:
                raise InvalidFile(
                    f"--columns cannot take {quoted(entry)}. It names each of "
                    f"{', '.join(kind.names)} at most once, as in --columns {kind.example}."
                )
            self.given[role] = column if equals else str(number)
        if entries and "=" not in option:  # a list in order is complete
            self.given = dict.fromkeys(kind.names, "") | self.given

    def find(self, names: Sequence[str]) -> Positions:
        """The columns of a header that can be told. Roles may be missing."""
        found = {
            role: position
            for role, column in self.given.items()
            if (position := _position(column, names)) is not None
        }
        plain_names = [plain(name) for name in names]
        for role, usual in self.kind.names.items():
            if role not in self.given:
                free = {n: at for at, n in enumerate(plain_names) if at not in found.values()}
                if best := next((name for name in usual.split() if name in free), None):
                    found[role] = free[best]
        return {role: found[role] for role in self.kind.names if role in found}

    def missing(self, found: Positions) -> list[str]:
        needed = [*self.kind.required, *(role for role, column in self.given.items() if column)]
        if len(found) < 2 and self.kind is MOVIES:  # a list of ids alone says nothing
            needed.append("title")
        return [role for role in dict.fromkeys(needed) if role not in found]

    def known_names(self, cells: Sequence[str]) -> int:
        """How many cells of a row read like column names."""
        given = {plain(column) for column in self.given.values() if not column.isdecimal()}
        names = given.union(*(usual.split() for usual in self.kind.names.values())) - {""}
        return sum(plain(cell) in names for cell in cells)

    def settle(self, names: Sequence[str]) -> Positions:
        """All the columns that are needed, or a refusal."""
        found = self.find(names)
        if self.kind is MOVIES and not (self.given or found.keys() & {"title", "genres"}):
            _refuse_ratings(names)
        if self.missing(found):
            self.refuse(names, self.missing(found))
        if len(set(found.values())) < len(found):
            raise InvalidFile("--columns takes one column for two things.")
        for role, position in found.items():
            name = names[position]
            if not self.given.get(role) and sum(plain(n) == plain(name) for n in names) > 1:
                raise InvalidFile(
                    f"More than one column is named {quoted(name)}. Choose one by its number, "
                    f"as in --columns {role}={position + 1}."
                )
        return found

    def rivals(self, names: Sequence[str], found: Positions) -> list[str]:
        """A sentence for each unused column that could have been meant instead."""
        return [
            f"The {role} is taken from {quoted(names[found[role]])}, not from {quoted(name)}; "
            "--columns changes that."
            for position, name in enumerate(names)
            if position not in found.values()
            and (role := self.kind.role_of(name)) in found
            and role not in self.given
        ][:5]

    def refuse(self, names: Sequence[str], roles: list[str]) -> NoReturn:
        role = roles[0]
        if column := self.given.get(role):
            problem = f"--columns takes the {role} from {quoted(column)}, which the file lacks"
        else:
            problem = f"The file has no {' or '.join(roles)} column"
        fix = ",".join(f"{role}=NAME" for role in roles)
        raise InvalidFile(
            f"{problem}. Its columns are {listed(list(names))}. "
            f"If one of them is meant, name it or give its number with --columns {fix}."
            + self.kind.advice.get(role, "")
        )


def _refuse_ratings(names: Sequence[str]) -> None:
    if {RATINGS.role_of(name) for name in names} >= set(RATINGS.required):
        raise InvalidFile(
            f"The file holds ratings, with no title column: its columns are {listed(list(names))}. "
            "Import it as ratings."
        )


def _position(column: str, names: Sequence[str]) -> int | None:
    if column.isdecimal() and 0 < int(column) <= len(names):
        return int(column) - 1
    for same in (str.strip, plain):
        alike = [at for at, name in enumerate(names) if same(name) == same(column)]
        if same(column) and alike:
            return alike[0]
    return None
