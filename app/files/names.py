"""The words that people name their columns with, for each kind of file."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_WHO = (
    "(user|cust(omer)?|reviewer|member|reader|viewer|visitor|client|account|person|profile|rater)"
)
_THING = "(movie|item|product|book|article|film|anime|game|song|track|recipe|business|show|video)"
_KEY = "(ids?|key|code|handle|slug|uuid|idx|index)"
_WHEN = "(at|on|date|time|datetime|timestamp|ts|utc|gmt|ms)"
_MADE = "(created?|creation|submit(ted)?|submission|added|posted|logged|recorded|inserted|occurred)"
_DONE = "(watch|view|play|listen|read|visit|click|order|purchased?|invoice|transaction|action)(ed)?"

_USER = f"userid {_WHO}id uid {_WHO}({_KEY}|number) user {_WHO} {_WHO}(name|email) *user(id|name)"
_IDS = f"movieid itemid {_THING}id|contentid|iid"
_CODES = f"isbn isbn13 asin parentasin sku {_THING}{_KEY}|stockcode|(item|product)(no|number)"
_FOREIGN_IDS = "t?const|imdbid|.*idsimdb tmdbid"
_MOVIE = f"{_IDS} {_CODES} {_THING} {_FOREIGN_IDS} *{_THING}id artistid artist"
_TITLE = f"title {_THING}title|primarytitle {_THING}name name|headline originaltitle {_THING}"
_YEAR = f"year (release|start|(original)?publication|{_THING})year|yearof(release|publication)"
_TIME = (
    "timestamp (rating|event|unix)?(timestamp|epoch|ts)(ms|utc)?|unix(review)?time|eventtime "
    f"{_WHEN}?rat(ed|ing){_WHEN}+|daterated datetime date time (reviews?|reviewed|event){_WHEN}+ "
    f"{_WHEN}?(last)?(updated?|modified){_WHEN}* (reviews?)?{_WHEN}?{_MADE}{_WHEN}* "
    f"date{_DONE}|{_DONE}(at|on|date|timestamp)|(order|purchase|transaction|action|click)time"
)

# Words that show a column to be something else: others' ratings, another date, no thing to rate.
NOT = {
    "own": r"\b(av(erage|g)|mean|total|num|count|[it]m ?db|age|content|helpful\w*|predicted)\b",
    "time": r"releas|publi|birth|\bdob\b|join|sign ?up|regist|expir|premier|aired",
    "thing": r"(review|rating|order|transaction|invoice|session|event|row|record|unnamed|store|shop"
    r"|genre|category|tag|comment|text|body|price|count|play|quantity|hour|weight|year)s?(id)?\b",
}

# In the order of the 0 or 1 columns in MovieLens 100K, whose catalogue has no header.
GENRES = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror "
    "Musical Mystery Romance Sci-Fi Thriller War Western"
)


class FileKind(NamedTuple):
    """A kind of file. Its roles are in the order of a file with no header.

    Each role has patterns for its names, the best first, which leave out the spaces between words.
    One that starts with * may follow other words, as `rating` does in `Place_Rating`.
    """

    names: dict[str, str]
    required: tuple[str, ...]
    file_names: tuple[str, ...]  # patterns for its file in a zip, the best first

    def role_of(self, name: str) -> str | None:
        return next((role for role, usual in self.names.items() if _rank(usual, name)), None)


RATINGS = FileKind(
    {
        "user": _USER,
        "movie": _MOVIE,
        "rating": f"rating ratings (my|your|user|{_THING})rating|ratingvalue stars?(rating)? "
        "overall (my|your|user|review)?score rate|grade|vote value|preference|label "
        "*(ratings?|stars|score|overall)",
        "timestamp": _TIME,
    },
    required=("user", "movie", "rating"),
    file_names=(r"ratings?\.\w+|u\.data", r".*rating.*"),
)
EVENTS = FileKind(
    {
        "user": f"{_USER} anonymousid sessionid",
        "movie": _MOVIE,
        "type": "eventtype event(name)? (action|behaviou?r|interaction|activity)(type)? type kind",
        "timestamp": _TIME,
        "count": "(event|play|listen|view)?count plays|listens quantity|qty",
    },
    required=("user", "movie", "type"),
    file_names=(r"events?\.\w+", r".*(event|interaction|transaction).*"),
)
MOVIES = FileKind(
    {
        "movie": f"{_IDS} id {_CODES} {_THING} {_FOREIGN_IDS} handle|slug",
        "title": _TITLE,
        "genres": f"genres genre categories category {_THING}(genre|category)|listedin tags class",
        "year": f"{_YEAR} releasedate|released|published date",
        "hidden": "(is)?hidden",
    },
    required=("movie",),
    file_names=(r"movies?\.\w+|u\.item", r".*(movie|item|book|product|article|catalog)s?\.\w+"),
)
# One person's export may name its movies by title and year, with or without ids.
ONE_PERSON = {"movie": f"{_IDS} {_CODES} {_FOREIGN_IDS}", "title": _TITLE, "year": _YEAR}


@lru_cache(2**12)
def words(name: str) -> str:
    """`User ID`, `user_id` and `userId` are all "user id". A unit or type after them is dropped."""
    name = unicodedata.normalize("NFKC", name[:200])
    name = re.sub(r"(?<=.)[(\[].*[)\]]\s*$|:(token|float)(_seq)?$", "", name)
    return " ".join(re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)).casefold()


def plain(name: str) -> str:
    return words(name).replace(" ", "")


def best(patterns: str, names: dict[int, str]) -> list[int]:
    """The columns whose names fit, the best first."""
    ranks = {at: rank for at, name in names.items() if (rank := _rank(patterns, name))}
    return sorted(ranks, key=ranks.__getitem__)


@lru_cache(2**14)
def _rank(patterns: str, name: str) -> int | None:
    """The number, from 1, of the first pattern that fits a column's name."""
    parts = words(name).split()
    is_own = len(parts) < 5 and not re.search(NOT["own"], words(name))
    for number, pattern in enumerate(patterns.split(), 1):
        starts = range(len(parts)) if pattern[0] == "*" and is_own else [0]
        if any(re.fullmatch(pattern.lstrip("*"), "".join(parts[start:])) for start in starts):
            return number
    return None
