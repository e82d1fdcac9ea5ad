"""The words of a title or a query, which both go through the same rules."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# People leave these out, or put them in, without meaning another movie.
STOP_WORDS = frozenset(["the", "a", "an", "and", "of", "part", "volume", "episode", "chapter"])

_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen twenty",
    "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx",
)
_SYNONYMS = {word: str(n) for row in _NUMBERS for n, word in enumerate(row.split(), 1)} | {
    "vol": "volume",
    "pt": "part",
    "dr": "doctor",
    "mr": "mister",
    "st": "saint",
    "vs": "versus",
    "bros": "brothers",
}
# Accents and apostrophes go. Some letters have no plain form in Unicode, but do on a keyboard.
_PLAIN = str.maketrans(
    dict.fromkeys([*map(chr, range(0x300, 0x370)), "'", "’"])
    | {"&": " and ", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"}
)
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, where each character is a word
_MARKS = "\u0900-\u0eff"  # scripts whose vowel signs are not letters to `\w`
_WORD = re.compile(rf"\d+|[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+")
_LAST_BRACKETS = re.compile(r"(?:\s|(?=\(\d{4}))\(([^()]*)\)\s*$")
_YEARS = re.compile(r"(\d{4})(?: ?[-–] ?(?:\d{4})?)?")
_ARTICLE_LAST = re.compile(
    r"(.*), (the|an?|l[aeo]s?|l'|il|el|un[ae]?|de[rnt]?|die|das|eine?)", re.IGNORECASE | re.DOTALL
)


class Title(NamedTuple):
    names: list[list[str]]  # the words of each; the main one first
    year: str | None


def read_title(text: str) -> Title:
    """`Matrix, The (a.k.a. Matriks) (1999)` has the names "the matrix" and "matriks"."""
    others, year = [], None
    while (last := _LAST_BRACKETS.search(text)) and last.start():
        text = text[: last.start()]
        if years := _YEARS.fullmatch(last[1]):
            year = years[1]
        else:
            others.append(last[1].removeprefix("a.k.a."))
    return Title([words for name in (text, *others) if (words := _words(name))], year)


def canonical(words: Sequence[str]) -> list[str]:
    """With one spelling for "II", "two" and "2", and for an abbreviation and its word."""
    return [_SYNONYMS.get(word, word) for word in words]


def gist(words: Sequence[str]) -> str:
    """The same for "godfather 2" and "The Godfather: Part II"."""
    return "".join(word for word in canonical(words) if word not in STOP_WORDS)


def _words(name: str) -> list[str]:
    if inverted := _ARTICLE_LAST.fullmatch(name.strip()):
        name = f"{inverted[2]} {inverted[1]}"
    return _WORD.findall(unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN))
