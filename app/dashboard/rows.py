"""A page of ratings or events with its `curl` call, both made from the same arguments."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from app.dashboard.context import Page
from app.services import sorted_pages


class Rows(NamedTuple):
    kind: str
    is_of_user: bool  # or else of a movie
    items: list[dict[str, Any]]  # as the API gives them, with each movie's title
    offset: int
    previous: int | None  # the offset of the page before
    call: str

    @classmethod
    def of_ratings(
        cls,
        page: Page,
        limit: int,
        offset: int = 0,
        user: str | None = None,
        movie: str | None = None,
    ) -> Self:
        sort: sorted_pages.RatingOrder = "highest" if user else "newest"
        with page.runtime.reading() as reading:
            found = sorted_pages.sorted_ratings(reading, user, movie, sort, limit, str(offset))
        query = {"user": user, "movie": movie, "sort": sort}
        return cls._of(page, "ratings", found["items"], query, limit, offset)

    @classmethod
    def of_events(
        cls,
        page: Page,
        limit: int,
        offset: int = 0,
        user: str | None = None,
        movie: str | None = None,
    ) -> Self:
        with page.runtime.reading() as reading:
            found = sorted_pages.newest_events(reading, user, movie, None, limit, str(offset))
        query = {"user": user, "movie": movie, "sort": "newest"}
        return cls._of(page, "events", found["items"], query, limit, offset)

    @classmethod
    def _of(
        cls,
        page: Page,
        kind: str,
        items: Sequence[Mapping[str, Any]],
        query: Mapping[str, Any],
        limit: int,
        offset: int,
    ) -> Self:
        movies = map(page.runtime.replica.snapshot.catalogue.find, (one["movie"] for one in items))
        titled = [
            {**item, "title": movie and movie.title}
            for item, movie in zip(items, movies, strict=True)
        ]
        call = page.curl(f"GET /{kind}", **query, limit=limit, cursor=offset or None)
        previous = max(offset - limit, 0) if offset else None
        return cls(kind, bool(query["user"]), titled, offset, previous, call)
