import sys
from types import SimpleNamespace

import numpy as np
import pytest

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers import registry
from app.engine.rating.trainers.settings import TrainSettings
from app.errors import TrainingFailed
from app.records import Ratings
from tests.engine.tastes import planted, ratings_of


def test_a_missing_tensorflow_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    monkeypatch.delitem(
        sys.modules, "app.engine.rating.trainers.gradient.tensorflow", raising=False
    )
    with pytest.raises(TrainingFailed, match=r"pip install '\.\[tensorflow\]'"):
        registry.fit(RatingMatrix.of(planted()), None, TrainSettings(trainer="tensorflow"))


def test_factors_that_cannot_fit_in_memory_are_refused_at_once(monkeypatch):
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: SimpleNamespace(limit=1_000_000))
    with pytest.raises(TrainingFailed, match=r"512 factors for 200 users .* fewer factors"):
        registry.fit(RatingMatrix.of(planted()), None, TrainSettings(factors=512))


@pytest.mark.parametrize("biases", [True, False])
def test_a_user_who_rated_only_dropped_movies_is_still_predicted(biases):
    grump = ratings_of([900] * 8, range(70, 78), [1] * 8)
    matrix = RatingMatrix.of(Ratings.join([planted(), grump]))
    settings = TrainSettings(trainer="sgd", cutoff=20, biases=biases)
    factors = registry.fit(matrix, None, settings).factors
    movies = np.arange(20, dtype=np.int32)
    assert 1 < factors.predict(np.full_like(movies, matrix.users - 1), movies).mean() < 2.3


def test_early_stopping_is_dropped_where_too_few_ratings_could_be_watched():
    result = registry.fit(RatingMatrix.of(planted()), None, TrainSettings(trainer="sgd", cutoff=2))
    assert result.settings.early_stopping is False
    assert len(result.losses) == result.settings.epochs > 10
