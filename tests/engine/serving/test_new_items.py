import numpy as np

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.features import Features
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model import Model
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.recommender import Recommender
from tests.engine.tastes import catalogue_of, planted, ratings_of


def test_whatever_is_built_on_a_snapshot_it_stays_as_a_fresh_one_would_be():
    def tables(recommender):
        new = recommender.profiles.new_items
        return [new.all_keys, new.embeddings, *vars(new.factors).values()]

    ratings, random = planted(users=30, movies=60), np.random.default_rng(0)
    catalogue = catalogue_of(FeedbackMatrix.of(ratings))
    matrix = FeedbackMatrix.of(ratings[ratings.movie_keys < 10])
    factors = fit(matrix, None, TrainSettings(trainer="sgd", factors=4)).factors
    model = Model.build(matrix, factors, Features.of(catalogue), 0)
    made = [Recommender.of(model, CurrentFeedback(matrix), catalogue)]
    for newest in range(12, 60):
        earlier = made[-1] if random.random() < 0.7 else made[-2:][0]
        movie = newest if random.random() < 0.7 else random.integers(10, newest)
        value = random.choice([1, 5, 5, np.nan])
        feedback = earlier.feedback.with_changes(ratings_of([movie % 30], [movie], [value]))
        made.append(earlier.updated(feedback, catalogue))
    for one in made:
        np.testing.assert_equal(tables(one), tables(Recommender.of(model, one.feedback, catalogue)))
