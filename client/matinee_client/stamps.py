"""Timestamps for events that have none, since only a dated event is safe to send again."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from matinee_client.types import NewEvent


class Stamps:
    """The service takes the same event in the same second for a repeat, unless its count is higher.

    So that two plays in one second still count as two, each carries the second's running total.
    """

    def __init__(self) -> None:
        self._latest = 0, Counter[tuple[str, ...]]()

    @contextmanager
    def on(self, events: Iterable[NewEvent]) -> Iterator[list[NewEvent]]:
        """The events, all dated. They add to the totals only if the block succeeds."""
        now, (second, totals) = int(time.time()), self._latest
        if now != second:
            self._latest = _, totals = now, Counter()
        dated, undated, added = [], {}, Counter[tuple[str, ...]]()
        for event in events:
            if event.get("timestamp") is None:
                key = tuple(str(event.get(name)) for name in ("user", "movie", "type"))
                added[key] += 1 if (count := event.get("count")) is None else count
                undated[key] = event.copy()
                undated[key].update({"timestamp": now, "count": totals[key] + added[key]})
            else:
                dated.append(event)
        yield [*dated, *undated.values()]
        totals.update(added)
