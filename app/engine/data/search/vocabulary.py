"""The words of all titles, for finding the one that was meant."""

from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

_SHORTEST = 4  # nearly every shorter word is one slip away from others
_TWO_SLIPS_FROM = 8
_MOST = 20


class Vocabulary:
    """It only grows. A word that no title has any more finds nothing, and so does no harm."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        # By the first two letters and by the last two, since a slip leaves one end as it was.
        self._by_end: dict[str, list[str]] = defaultdict(list)
        self._lines = "\n"

    def add(self, words: Iterable[str]) -> None:
        new = sorted(word for word in set(words) - self._words if not word.isdigit())
        self._words.update(new)
        for word in new:
            self._by_end[f"{word[:2]}-"].append(word)
            self._by_end[f"-{word[-2:]}"].append(word)
        self._lines += "".join(f"{word}\n" for word in new)

    def near(self, word: str) -> dict[str, int]:
        """Words that differ by a slip or two, or that have this one inside, with how many slips."""
        if len(word) < _SHORTEST or word.isdigit():
            return {}
        found = dict.fromkeys(self._containing(word), 1)
        most_slips = 1 + (len(word) >= _TWO_SLIPS_FROM)
        swapped = word[0] + word[2]  # in a word of four letters, a swap can reach both ends
        for end in {f"{word[:2]}-", f"{swapped}-", f"-{word[-2:]}"}:
            words = self._by_end.get(end, [])
            close = process.extract(
                word, words, scorer=OSA.distance, score_cutoff=most_slips, limit=None
            )
            found |= {other: int(slips) for other, slips, _ in close}
        best = sorted(found, key=lambda other: (found[other], len(other), other))[:_MOST]
        return {other: found[other] for other in best}

    def _containing(self, word: str) -> Iterable[str]:
        lines, end = self._lines, 0
        while (at := lines.find(word, end)) >= 0:
            end = lines.index("\n", at)
            yield lines[lines.rindex("\n", 0, at) + 1 : end]
