"""How alike two movies are: first in who chose both, and then in audience, genres and year."""

import numpy as np

from app.engine.jit import kernel
from app.engine.ranking.ranker import Ranker
from app.engine.ranking.signals.base import Movies
from app.engine.ranking.signals.item_to_item import ItemToItem
from app.records import Floats, Ints, Movie

_EVIDENCE, _AUDIENCE, _GENRES, _YEAR = 0.55, 0.25, 0.16, 0.04  # they sum to 1
_YEARS_APART = 15.0  # at which two movies count as half as alike in age
_UNRELATED = 0.2  # what a link counts for between movies that share no genre
LEAST_SCORE = 1e-3  # less is rounding error
_PRIOR_COUNT = 5  # with little feedback, a likeness may be chance


def by_content(movie: Movie, movies: Movies, counts: Ints) -> Floats:
    """From 0 to 1, by movie row like `counts`, for a movie that has no feedback."""
    scores: Floats = _content(movie, movies)[1] / (_GENRES + _YEAR) * _confidence(counts)
    return scores


def by_feedback(
    movie: Movie, row: int, embedding: Floats, ranker: Ranker, movies: Movies, counts: Ints
) -> Floats:
    """At most 1, by movie row like `counts`, for a movie with this row or -1, and embedding."""
    (genres, scores), trained = _content(movie, movies), movies.embedding.vectors
    links = np.zeros(len(counts), np.float32)
    for signal in ranker.signals:
        if isinstance(signal, ItemToItem):
            targets, weights = signal.neighbours.row(row)
            links[targets] += signal.SIMILARITY * weights
    is_linked = links.max() > LEAST_SCORE
    if is_linked or not 0 <= row < len(trained):  # with no link, a trained vector is only noise
        _add_cosines(scores[: len(trained)], trained, embedding)
        _add_cosines(scores[len(trained) :], movies.new_embeddings, embedding)
    # People also choose together what has nothing in common but its date or its fame.
    links *= _UNRELATED + (1 - _UNRELATED) * genres
    total: Floats = scores * _confidence(counts) + links * (_EVIDENCE / max(links.max(), 0.2))
    return total


def _content(movie: Movie, movies: Movies) -> tuple[Floats, Floats]:
    """By movie row: the cosine of the genres, and the part of the score for genres and year."""
    catalogue = movies.catalogue
    cosines = catalogue.genre_vectors.cosines(movie.key, movies.keys)
    years = catalogue.years[movies.keys]
    nearness = (years > 0) / (1 + ((years - movie.year) / _YEARS_APART) ** 2) if movie.year else 0
    return cosines, _GENRES * cosines + _YEAR * nearness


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
