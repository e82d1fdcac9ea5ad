"""How one API process has lately been answering the application's calls."""

import threading
from collections import Counter, deque
from collections.abc import Iterable
from time import monotonic
from typing import NamedTuple

# Only the latest calls count, so that a busy site's notice goes soon after its cause.
WINDOW_SECONDS = 300
ENOUGH_CALLS = 100
_SLOT_SECONDS = 10


class OutcomeCount(NamedTuple):
    """How often something ended in one way, such as `("POST /ratings", "422", 17)`."""

    subject: str
    outcome: str
    times: int


# The subject under which predictions and lists are counted, by their source or cold-start code.
ANSWERS = "answers"


class Traffic:
    """Counts in a sliding window. Counting is on the path of every request, so it reads no time."""

    def __init__(self) -> None:
        self._current = Counter[tuple[str, object]]()
        self._slots = deque([(monotonic(), self._current)])
        self._sliding = threading.Lock()

    def count(self, subject: str, outcome: object, times: int = 1) -> None:
        self._current[subject, outcome] += times

    def recent(self) -> list[OutcomeCount]:
        """The counts of the window. This call also slides it, so it must come regularly."""
        with self._sliding:
            now = monotonic()
            if now >= self._slots[-1][0] + _SLOT_SECONDS:
                self._current = Counter()
                self._slots.append((now, self._current))
            while self._slots[0][0] < now - WINDOW_SECONDS:
                self._slots.popleft()
            slots = [dict(slot) for _, slot in reversed(self._slots)]
        total, calls = Counter[tuple[str, object]](), Counter[str]()
        for slot in slots:
            wanted = {key: times for key, times in slot.items() if calls[key[0]] < ENOUGH_CALLS}
            total.update(wanted)
            for (subject, _), times in wanted.items():
                calls[subject] += times
        return [
            OutcomeCount(subject, str(outcome), times)
            for (subject, outcome), times in total.items()
        ]


def by_subject(counts: Iterable[OutcomeCount]) -> dict[str, Counter[str]]:
    """Add up the counts of several processes."""
    outcomes: dict[str, Counter[str]] = {}
    for subject, outcome, times in counts:
        outcomes.setdefault(subject, Counter())[outcome] += times
    return outcomes
