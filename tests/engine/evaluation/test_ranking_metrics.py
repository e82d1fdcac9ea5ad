import numpy as np
import pytest

from app.engine.data.matrix import RatingMatrix
from app.engine.evaluation.ranking_metrics import hits_by_user, list_quality, score_lists
from tests.engine.cinema import catalogue_of, planted, ratings_of, recommender_of


def test_scores_match_a_worked_example():
    lists = {0: [5, 6, 7], 1: [5, 8]}
    scores = score_lists(lists.get, {0: {6, 9}, 1: {5}})
    second = 1 / np.log2(3)
    assert scores.ndcg_at_10 == pytest.approx((second / (1 + second) + 1) / 2)
    assert (scores.recall_at_10, scores.coverage) == (0.75, 4)


def test_a_hit_is_a_liked_rating_of_a_trained_user_and_movie():
    train = RatingMatrix.of(ratings_of((0, 0, 3), (1, 1, 3), (1, 2, 3)))
    test = ratings_of((0, 1, 4), (0, 2, 3.5), (0, 7, 5), (7, 0, 5), (1, 0, 1))
    assert hits_by_user(train, test, 4) == {0: {1}}


def test_personal_lists_beat_the_most_liked_on_planted_tastes():
    ratings, catalogue = planted(), catalogue_of()
    is_test = np.random.default_rng(0).random(len(ratings)) < 0.2
    model = recommender_of(ratings[~is_test], catalogue).model
    quality = list_quality(model, catalogue, ratings[is_test], max_users=100, seed=1)
    assert (quality.users, quality.threshold) == (100, 4)
    assert quality.model.ndcg_at_10 > 1.5 * quality.most_liked.ndcg_at_10
    assert quality.model.coverage > quality.most_liked.coverage
    assert quality == list_quality(model, catalogue, ratings[is_test], max_users=100, seed=1)
    assert list_quality(model, catalogue, ratings[:0]).users == 0
