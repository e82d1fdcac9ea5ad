"""Reading and searching the catalogue."""

import re
from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA
from typing_extensions import TypedDict

from app.errors import InvalidRequest, UnknownMovie
from app.records import Attributes, Movie
from app.rules import AttributeKind, AttributeValue
from app.services.predictions import or_now
from app.services.replica.snapshot import Snapshot


class MovieEntry(TypedDict):
    """`ratings` and `events` are how many of each the movie has."""

    movie: str
    title: str | None
    genres: tuple[str, ...]
    year: int | None
    hidden: bool
    attributes: Attributes
    ratings: int
    events: int


class MovieEntries(TypedDict):
    """Pass `next` as `cursor` for the following page. It is null on the last, and in a search."""

    items: list[MovieEntry]
    next: str | None


class CommonValue(TypedDict):
    value: AttributeValue
    movies: int


class AttributeEntry(TypedDict):
    """`kinds` counts the movies that have a value of each kind, and `kind` is the commonest."""

    name: str
    kind: AttributeKind
    movies: int
    kinds: dict[AttributeKind, int]
    values: list[CommonValue]
    min: AttributeValue | None
    max: AttributeValue | None


class AttributeEntries(TypedDict):
    items: list[AttributeEntry]


def get_movie(snapshot: Snapshot, movie_id: str) -> MovieEntry:
    if movie := snapshot.catalogue.find(movie_id):
        return entry(snapshot, movie)
    raise UnknownMovie(f"Movie {movie_id} is not in the catalogue and has no ratings or events.")


def search_movies(
    snapshot: Snapshot,
    text: str,
    limit: int,
    expression: str | None = None,
    cursor: str | None = None,
    at: int | None = None,
) -> MovieEntries:
    """With no text, a page of movies in order of id."""
    catalogue, now = snapshot.catalogue, or_now(at)
    allowed = None if expression is None else catalogue.matching(expression, now)
    if not text.strip():
        found = catalogue.page(
            bytes.fromhex(cursor or "").decode(errors="replace"), limit + 1, allowed
        )
    elif cursor:
        raise InvalidRequest("cursor: a search has one page; raise its limit")
    else:
        found = catalogue.search(text, limit, snapshot.feedback.movie_counts(), allowed)
    return {
        "items": [entry(snapshot, movie) for movie in found[:limit]],
        "next": found[limit - 1].id.encode().hex() if len(found) > limit else None,
    }


def list_attributes(snapshot: Snapshot) -> AttributeEntries:
    items: list[AttributeEntry] = [
        {
            "name": name,
            "kind": summary.kind,
            "movies": sum(summary.kinds.values()),
            "kinds": dict(sorted(summary.kinds.items())),
            "values": [{"value": value, "movies": movies} for value, movies in summary.common],
            "min": summary.lowest,
            "max": summary.highest,
        }
        for name, summary in snapshot.catalogue.attribute_summaries().items()
    ]
    return {"items": items}


def genre_notes(snapshot: Snapshot, genres: Sequence[str]) -> list[str]:
    """A sentence for each of these genres that no movie has, with what may have been meant."""
    catalogue, notes = snapshot.catalogue, []
    unknown = [genre for genre in dict.fromkeys(genres) if not len(catalogue.in_genre(genre))]
    names = catalogue.genre_names() if unknown else []
    for genre in unknown:
        parts, advice = [part.strip() for part in re.split("[,;|]", genre)], ""
        if len(parts) > 1 and any(len(catalogue.in_genre(part)) for part in parts):
            advice = f" For several, repeat the option: genre={'&genre='.join(parts)}."
        elif close := process.extractOne(
            genre, names, scorer=OSA.normalized_similarity, processor=str.casefold, score_cutoff=0.6
        ):
            advice = f' Did you mean "{close[0]}"?'
        notes.append(f'No movie has the genre "{genre}".{advice}')
    return notes


def entry(snapshot: Snapshot, movie: Movie) -> MovieEntry:
    ratings = snapshot.feedback.movie_rating_count(movie.key)
    return {
        "movie": movie.id,
        "title": movie.title,
        "genres": movie.genres,
        "year": movie.year,
        "hidden": movie.hidden,
        "attributes": movie.attributes,
        "ratings": ratings,
        "events": snapshot.feedback.movie_count(movie.key) - ratings,
    }
