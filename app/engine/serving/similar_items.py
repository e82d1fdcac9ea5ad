"""How alike two movies are: in who watches them, in who likes them, and in genres and year."""

from collections.abc import Iterable

import numpy as np

from app.engine.data.catalogue import Catalogue, genres_of
from app.engine.data.row_table import padded
from app.engine.jit import kernel
from app.engine.serving.top_k import ItemTable
from app.records import Floats, Ints, Movie

_AUDIENCE, _OPINION, _GENRES, _YEAR = 0.6, 0.12, 0.23, 0.05
_YEARS_APART = 15.0  # at which two movies count as half as alike in age
_DOUBT = 5  # ratings; with few, a likeness may be chance


def by_content(movie: Movie, catalogue: Catalogue, counts: Ints) -> Floats:
    """From 0 to 1, by key like `counts`, for a movie that nobody has rated."""
    return _content(movie, catalogue, len(counts)) / (_GENRES + _YEAR) * _sureness(counts)


def by_ratings(
    movie: Movie,
    embedding: Floats,
    vector: Floats,
    shelves: Iterable[ItemTable],
    catalogue: Catalogue,
    counts: Ints,
) -> Floats:
    """At most 1, by key like `counts`, for a movie with this embedding and vector."""
    scores = _content(movie, catalogue, len(counts))
    for shelf in shelves:
        _add_cosines(scores, _AUDIENCE, shelf.keys, shelf.embeddings, embedding)
        _add_cosines(scores, _OPINION, shelf.keys, shelf.vectors, vector)
    return scores * _sureness(counts)


def _content(movie: Movie, catalogue: Catalogue, size: int) -> Floats:
    genres = genres_of(movie)
    shared = np.zeros(len(catalogue.years), np.float32)
    for genre in genres:
        shared[catalogue.in_genre(genre)] += 1
    cosine = shared / np.sqrt(np.maximum(catalogue.genre_counts * np.float32(len(genres)), 1))
    nearness = 1 / (1 + ((catalogue.years - movie.year) / _YEARS_APART) ** 2) if movie.year else 0
    return padded(_GENRES * cosine + _YEAR * nearness, size)


@kernel
def _add_cosines(scores: Floats, weight: float, keys: Ints, table: Floats, vector: Floats) -> None:
    """`scores[keys] += weight × cosine(table, vector)`, in one pass over the table."""
    own = np.float32(0)
    for k in range(len(vector)):
        own += vector[k] * vector[k]
    for row in range(len(keys)):
        product = squares = np.float32(0)
        for k in range(len(vector)):
            product += table[row, k] * vector[k]
            squares += table[row, k] * table[row, k]
        scores[keys[row]] += weight * product / max(np.sqrt(squares * own), 1e-12)


def _sureness(counts: Ints) -> Floats:
    return 1 - _DOUBT / (counts.astype(np.float32) + 1 + _DOUBT)
