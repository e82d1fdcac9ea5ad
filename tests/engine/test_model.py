import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numba.extending import is_jitted

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.model_format import FORMAT_VERSION, from_arrays, is_finite, to_arrays
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.engine.serving.warm_up import warm_up
from app.errors import DamagedModel
from app.records import Kind, Ratings
from tests.engine.cinema import (
    NEW_MOVIE,
    NEW_USER,
    after,
    catalogue_of,
    keys_of,
    ratings_of,
    recommender_of,
    trained,
)


def test_a_model_answers_the_same_after_a_round_trip_through_npz(tmp_path):
    np.savez(tmp_path / "model.npz", allow_pickle=False, **to_arrays(trained().model))
    with np.load(tmp_path / "model.npz") as arrays:
        model = from_arrays(arrays, FORMAT_VERSION)
    rows, query = [(NEW_USER, 1, 5), (0, NEW_MOVIE, 4)], ListQuery(200, explain=True)
    loaded = after(Recommender.of(model, CurrentFeedback(model.matrix), trained().catalogue), *rows)
    for user in 0, 1, NEW_USER:
        assert loaded.recommend(user, query) == after(trained(), *rows).recommend(user, query)


def test_a_model_with_no_ratings_comes_back_with_none():
    model = recommender_of(ratings_of((0, 0, 1, 5, Kind.PLAY)), catalogue_of()).model
    assert from_arrays(to_arrays(model), FORMAT_VERSION).rating is None


def test_the_names_of_the_arrays_change_only_with_the_format():
    names = Path(__file__).with_name(f"model_format_{FORMAT_VERSION}.txt").read_text().split()
    model = trained().model
    assert [*to_arrays(model), *model.ranker.blend.columns] == names


def test_a_model_that_lacks_an_array_is_damaged():
    arrays = to_arrays(trained().model)
    del arrays["factors.movies.biases"]
    with pytest.raises(DamagedModel, match=r"factors\.movies\.biases"):
        from_arrays(arrays, FORMAT_VERSION)


def test_one_nan_makes_a_model_not_finite():
    model = trained().model
    assert is_finite(model)
    broken = replace(model.ranker.blend, offset=np.nan)
    assert not is_finite(replace(model, ranker=replace(model.ranker, blend=broken)))


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 0, 3)],
        [(0, movie, 3, 0) for movie in range(5)],
        [(user, 0, user + 1) for user in range(5)],
        [(user, movie, 5) for user in range(4) for movie in range(4)],
    ],
)
def test_degenerate_ratings_still_give_a_working_model(rows):
    recommender = recommender_of(ratings_of(*rows), catalogue_of(), jitter=0)
    assert is_finite(recommender.model)
    recommender = after(recommender, (0, 9, 1), (8, 8, 5))
    listing = recommender.recommend(8, ListQuery(diversity=0.5, explain=True))
    assert set(keys_of(listing)) == {9} | {row[1] for row in rows}
    items = listing.items + recommender.similar(8, ListQuery()).items
    assert np.isfinite([(item.score, item.rating) for item in items]).all()


def test_nothing_compiles_once_warmed_up():
    def compiled():
        modules = [module for name, module in sys.modules.items() if name.startswith("app.engine")]
        kernels = [f for module in modules for f in vars(module).values() if is_jitted(f)]
        return {f: len(f.signatures) for f in kernels}

    warm_up()
    before = compiled()
    frozen = to_arrays(trained().model)
    frozen = {name: np.broadcast_to(array, array.shape) for name, array in frozen.items()}
    model = from_arrays(frozen, FORMAT_VERSION)
    changes = Ratings(*map(np.array, ([NEW_USER, 0], [1, NEW_MOVIE], [5.0, 4.0], [9, 9])))
    recommender = Recommender.of(
        model, CurrentFeedback(model.matrix).with_changes(changes), catalogue_of()
    )
    odd = recommender.catalogue.matching("year > 1990", 9)
    for query in (
        ListQuery(fallback=True, diversity=0.5, at=9),
        ListQuery(1, 3, sort="rating", explain=True),
        ListQuery(200, filter=odd, boost=odd, explore=0.5, fallback=True, explain=True),
    ):
        recommender.recommend(np.int32(0), query)
        visitor = recommender.visitor(ratings_of((0, 1, 4), (0, NEW_MOVIE, 1, 9, 3)), 9)
        recommender.recommend_to([visitor, recommender.viewer(1, 9)], query)
        recommender.onboarding(query, [visitor])
        recommender.similar(NEW_MOVIE, query)
        recommender.popular(query, since=5)
    recommender.predictor.predict(-1, -1, 9, fallback=True)
    recommender.predictor.predict_many([NEW_USER, -1], [NEW_MOVIE, -1], 9, fallback=True)
    recommender.feedback.of_movie(1)
    recommender.audience(NEW_MOVIE, 5, True, True)
    assert compiled() == before


def test_serving_imports_neither_pandas_nor_sparse_matrices():
    heavy = "{'pandas', 'scipy.sparse'}"
    script = f"import sys, app.engine.serving.recommender; print({heavy} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
