"""Ratings, events, users and movies, one by one and as whole files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from matinee_client import types as t
from matinee_client.sending import FilePath, Sender, Table, segment
from matinee_client.steps import Page, Steps, call, paged


class DataCalls(Sender):
    @call
    def add_ratings(self, ratings: t.NewRating | Iterable[t.NewRating]) -> Steps[t.Receipt]:
        """Store one rating or up to 10,000: all of them, or none."""
        return self._send("POST", "/ratings", body=ratings)

    @paged
    def list_ratings(self, /, **query: Unpack[t.ListRatingsQuery]) -> Steps[Page[t.Rating]]:
        """Every stored rating that matches. `limit` is the size of a page."""
        return self._page("/ratings", query)

    @call
    def delete_rating(self, /, **query: Unpack[t.DeleteRatingQuery]) -> Steps[None]:
        return self._send("DELETE", "/ratings", query)

    @call
    def add_events(self, events: t.NewEvent | Iterable[t.NewEvent]) -> Steps[t.EventReceipt]:
        """Store one event or up to 10,000. Those with no timestamp get this machine's time."""
        many: Any = [events] if isinstance(events, Mapping) else events
        with self._stamps.on(many) as dated:
            receipt: t.EventReceipt = yield from self._send("POST", "/events", body=dated)
        return receipt

    @paged
    def list_events(self, /, **query: Unpack[t.ListEventsQuery]) -> Steps[Page[t.Event]]:
        """Every stored event that matches. `limit` is the size of a page."""
        return self._page("/events", query)

    @call
    def delete_events(self, /, **query: Unpack[t.DeleteEventsQuery]) -> Steps[None]:
        """Delete a user's events: all of them, or those of one movie or type."""
        return self._send("DELETE", "/events", query)

    @call
    def get_user(self, user: t.Id) -> Steps[t.UserRecord]:
        return self._send("GET", f"/users/{segment(user)}")

    @call
    def delete_user(self, user: t.Id) -> Steps[None]:
        return self._send("DELETE", f"/users/{segment(user)}")

    @call
    def merge_user(self, visitor: t.Id, *, into: t.Id) -> Steps[t.MergeReceipt]:
        """Move a visitor's ratings and events to the account that they have signed in to."""
        return self._send("POST", f"/users/{segment(visitor)}/merge", body={"into": into})

    @paged
    def search_movies(self, /, **query: Unpack[t.SearchMoviesQuery]) -> Steps[Page[t.MovieEntry]]:
        """The `limit` best matches for `q`, or without it every movie that passes `filter`."""
        return self._page("/movies", {"limit": None, **query} if query.get("q") else query)

    @call
    def list_attributes(self) -> Steps[t.AttributeEntries]:
        return self._send("GET", "/attributes")

    @call
    def get_movie(self, movie: t.Id) -> Steps[t.MovieEntry]:
        return self._send("GET", f"/movies/{segment(movie)}")

    @call
    def put_movie(self, /, movie: t.Id, **change: Unpack[t.MovieChange]) -> Steps[t.MovieEntry]:
        """Add, change or hide a movie. Fields that are left out keep their values."""
        return self._send("PUT", f"/movies/{segment(movie)}", body=change)

    @call
    def delete_movie(self, movie: t.Id) -> Steps[None]:
        """Delete a movie, and its ratings and events with it."""
        return self._send("DELETE", f"/movies/{segment(movie)}")

    @call
    def import_ratings(
        self, /, table: Table, **query: Unpack[t.ImportRatingsQuery]
    ) -> Steps[t.RatingsSummary]:
        """Load a data frame, or a file by its path or its bytes."""
        return self._import("/import/ratings", table, query)

    @call
    def import_events(
        self, /, table: Table, **query: Unpack[t.ImportEventsQuery]
    ) -> Steps[t.EventsSummary]:
        """Load a data frame, or a file by its path or its bytes."""
        return self._import("/import/events", table, query)

    @call
    def import_movies(
        self, /, table: Table, **query: Unpack[t.ImportMoviesQuery]
    ) -> Steps[t.MoviesSummary]:
        """Load a data frame, or a file by its path or its bytes."""
        return self._import("/import/movies", table, query)

    @call
    def export_ratings(self, /, to: FilePath, **query: Unpack[t.ExportRatingsQuery]) -> Steps[Path]:
        """Download to a file, in the format that its suffix names."""
        return self._export("/export/ratings", to, query)

    @call
    def export_events(self, /, to: FilePath, **query: Unpack[t.ExportEventsQuery]) -> Steps[Path]:
        """Download to a file, in the format that its suffix names."""
        return self._export("/export/events", to, query)

    @call
    def export_movies(self, /, to: FilePath, **query: Unpack[t.ExportMoviesQuery]) -> Steps[Path]:
        """Download to a file, in the format that its suffix names."""
        return self._export("/export/movies", to, query)
