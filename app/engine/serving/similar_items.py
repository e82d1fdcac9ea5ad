"""How alike two movies are: first in who chose both, and then in audience, genres and year."""

import numpy as np

from app.engine.data.catalogue import Catalogue, genres_of
from app.engine.jit import kernel
from app.engine.ranking.ranker import Ranker
from app.engine.ranking.signals.base import Movies
from app.engine.ranking.signals.item_to_item import ItemToItem
from app.records import Floats, Ints, Movie

_EVIDENCE, _AUDIENCE, _GENRES, _YEAR = 0.55, 0.25, 0.16, 0.04  # they sum to 1
_YEARS_APART = 15.0  # at which two movies count as half as alike in age
LEAST_SCORE = 1e-3  # less is rounding error
_PRIOR_COUNT = 5  # with little feedback, a likeness may be chance


def by_content(movie: Movie, movies: Movies, counts: Ints) -> Floats:
    """From 0 to 1, by movie row like `counts`, for a movie that has no feedback."""
    return _content(movie, movies.catalogue)[movies.keys] / (_GENRES + _YEAR) * _confidence(counts)


def by_feedback(
    movie: Movie, row: int, embedding: Floats, ranker: Ranker, movies: Movies, counts: Ints
) -> Floats:
    """At most 1, by movie row like `counts`, for a movie with this row or -1, and embedding."""
    scores, trained = _content(movie, movies.catalogue)[movies.keys], movies.embedding.vectors
    _add_cosines(scores[: len(trained)], trained, embedding)
    _add_cosines(scores[len(trained) :], movies.new_embeddings, embedding)
    links, rows = np.zeros(len(scores), np.float32), np.array([row], np.int32)
    for signal in ranker.signals:
        if isinstance(signal, ItemToItem):
            weight = np.array([signal.SIMILARITY], np.float32)
            signal.neighbours.add_strongest(rows, weight, len(links), links)
    total: Floats = scores * _confidence(counts) + links * (_EVIDENCE / max(links.max(), 0.2))
    return total


def _content(movie: Movie, catalogue: Catalogue) -> Floats:
    """By movie key."""
    genres = genres_of(movie)
    shared = np.zeros(len(catalogue.years), np.float32)
    for genre in genres:
        shared[catalogue.in_genre(genre)] += 1
    cosine: Floats = shared / np.sqrt(np.maximum(catalogue.genre_counts * np.float32(len(genres)), 1))
    if not movie.year:
        return cosine * np.float32(_GENRES)
    nearness = (catalogue.years > 0) / (1 + ((catalogue.years - movie.year) / _YEARS_APART) ** 2)
    scores: Floats = _GENRES * cosine + _YEAR * nearness
    return scores


@kernel
def _add_cosines(scores: Floats, table: Floats, vector: Floats) -> None:
    """In one pass over the table. Vectors that are all but zero have no direction to compare."""
    own = np.float32(0)
    for k in range(len(vector)):
        own += vector[k] * vector[k]
    for row in range(len(table)):
        product = squares = np.float32(0)
        for k in range(len(vector)):
            product += table[row, k] * vector[k]
            squares += table[row, k] * table[row, k]
        if min(squares, own) > 1e-6:
            scores[row] += _AUDIENCE * product / np.sqrt(squares * own)


def _confidence(counts: Ints) -> Floats:
    return 1 - _PRIOR_COUNT / (counts.astype(np.float32) + 1 + _PRIOR_COUNT)
