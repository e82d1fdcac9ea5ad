"""How alike two movies are: in who chose both, and in audience, genres, year and attributes."""

from typing import Any

import numpy as np

from app.engine.data.row_table import look_up_one
from app.engine.jit import kernel
from app.engine.linalg import unit_vector
from app.engine.ranking.appeal import TASTE_LENGTH
from app.engine.ranking.signals.item_to_item import ItemToItem
from app.engine.ranking.signals.low_rank import vectors_at
from app.engine.serving.new_items import fold_in_movies
from app.engine.serving.new_titles import NewTitles
from app.engine.serving.profiles import Profiles
from app.engine.top_k import first_allowed
from app.records import Floats, Ints, Mask

_EVIDENCE, _AUDIENCE, _GENRES, _YEAR, _ATTRIBUTES = 0.5, 0.22, 0.12, 0.03, 0.13  # they sum to 1
_YEARS_APART = 15.0  # at which two movies count as half as alike in age
_UNRELATED = 0.2  # what a link counts for between movies that share no genre
LEAST_SCORE = 1e-3  # less is rounding error
_PRIOR_COUNT = 5  # with little feedback, a likeness may be chance
_BEST_KNOWN, _NEW_TITLES = 300, 100  # of each, so many are compared though they have no link
_ONE = np.ones((1, 1), np.float32)


class Likeness:
    """The likeness of other movies to one."""

    def __init__(self, profiles: Profiles, new_titles: NewTitles, key: int) -> None:
        self._profiles, self._new_titles, self._key = profiles, new_titles, key
        new, row = profiles.new_items, look_up_one(profiles.new_items.all_rows, key)
        signals = [one for one in profiles.model.ranker.signals if isinstance(one, ItemToItem)]
        found = [(one.SIMILARITY, *one.neighbours.row(row)) for one in signals]
        self._linked = new.all_keys.take(np.concatenate([rows for _, rows, _ in found]))
        self._links = np.concatenate([np.float32(worth) * weights for worth, _, weights in found])
        self._newness = new_titles.newness(np.array([key], np.int32)).item()
        self._direction = self._direction_of(row)

    def worth_comparing(self, allowed: Mask, with_new_titles: bool) -> Ints:
        """Ascending keys: of the linked movies, the best known that are allowed, and the new."""
        profiles, counts = self._profiles, self._new_titles.counts
        chosen = np.zeros(len(allowed), bool) if counts[self._key] else allowed.copy()
        chosen[first_allowed(profiles.model.keys_by_count, allowed, _BEST_KNOWN)] = True
        chosen[profiles.new_items.all_keys[profiles.model.matrix.movies :]] = True
        chosen[self._linked] = True
        if with_new_titles and counts[self._key]:
            taste = np.float32(TASTE_LENGTH) * self._direction
            chosen[self._new_titles.nearest(taste, allowed, _NEW_TITLES)] = True
        chosen[self._key] = False
        return chosen.nonzero()[0].astype(np.int32)

    def scores(self, keys: Ints) -> Floats:
        """From 0 to 1, for ascending keys among which are all the linked movies."""
        profiles, catalogue = self._profiles, self._profiles.catalogue
        new, own = profiles.new_items, np.array([self._key], np.int32)
        return _scores(
            keys,
            _cosines(
                profiles.model.ranker.embedding.vectors,
                new.embeddings,
                new.all_rows,
                keys,
                self._direction,
            ),
            catalogue.genre_vectors.cosines(self._key, keys),
            profiles.descriptions.features.likeness(own, _ONE, keys)[0],
            np.maximum(self._new_titles.newness(keys), self._newness),
            self._new_titles.counts.take(keys),
            catalogue.years,
            self._key,
            self._linked,
            self._links,
        )

    def _direction_of(self, row: int) -> Floats:
        """In the embedding. With little feedback, it is partly what the attributes foretell."""
        profiles, key = self._profiles, self._key
        trained, new = profiles.model.ranker.embedding.vectors, profiles.new_items
        if 0 <= row < len(trained):  # with no link, a trained vector is only noise
            vector = trained[row] * (self._links.max(initial=0) > LEAST_SCORE)
        elif key in new.waiting:
            [vector] = fold_in_movies(profiles.feedback, profiles.descriptions, np.array([key]))[1]
        else:
            vector = vectors_at(trained, np.array([row]), new.embeddings)[0]
        if not (self._newness and profiles.catalogue.signatures[key]):
            return unit_vector(vector)
        expected = unit_vector(profiles.descriptions.appeal_of(key)[1:].astype(np.float32))
        evidence = self._new_titles.counts.item(key) / _PRIOR_COUNT
        return unit_vector(evidence * unit_vector(vector) + self._newness * expected)


@kernel
def _cosines(table: Floats, more: Floats, row_table: Ints, keys: Ints, direction: Floats) -> Floats:
    """Rows run on into `more`. A vector that is all but zero has no direction to compare."""
    cosines = np.zeros(len(keys), np.float32)
    tables: Any = (table, np.int64(0)), (more, len(table))
    for vectors, first_row in tables:
        for at in range(len(keys)):
            row = row_table[min(keys[at], len(row_table) - 1)] - first_row
            if 0 <= row < len(vectors):
                product = squares = np.float32(0)
                for k in range(len(direction)):
                    product += vectors[row, k] * direction[k]
                    squares += vectors[row, k] * vectors[row, k]
                cosines[at] = product / np.sqrt(squares) if squares > 1e-6 else 0
    return cosines


@kernel
def _scores(
    keys: Ints,
    audience: Floats,
    genres: Floats,
    attributes: Floats,
    newness: Floats,
    counts: Ints,
    years: Floats,
    own: int,
    linked: Ints,
    weights: Floats,
) -> Floats:
    """Where either movie is too new to have links, attributes make up what feedback lacks."""
    links, strongest = np.zeros(len(keys), np.float32), 0.2
    for key, weight in zip(linked, weights):  # noqa: B905
        # People also choose together what has nothing in common but its date or its fame.
        if key != own:
            at = np.searchsorted(keys, key)
            links[at] += weight * (_UNRELATED + (1 - _UNRELATED) * genres[at])
    for at in range(len(links)):
        strongest = max(strongest, links[at])
    scores = np.empty(len(keys), np.float32)
    for at, key in enumerate(keys):
        apart = (years[key] - years[own]) / _YEARS_APART
        nearness = (years[key] * years[own] > 0) / (1 + apart * apart)
        confidence = 1 - _PRIOR_COUNT / (counts[at] + 1 + _PRIOR_COUNT)
        seen = _EVIDENCE * links[at] / strongest + _AUDIENCE * confidence * audience[at]
        foreseen = newness[at] * min(2 * attributes[at] ** 2, 1)  # a faint likeness says nothing
        kind = confidence * (_GENRES * genres[at] + _YEAR * nearness)
        total = seen + foreseen * (_EVIDENCE + _AUDIENCE - seen)
        total += kind + _ATTRIBUTES * attributes[at]
        scores[at] = total if total > LEAST_SCORE else 0
    return scores
