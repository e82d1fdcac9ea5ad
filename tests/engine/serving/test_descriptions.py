import random

import numpy as np

from app.engine.serving.descriptions import Descriptions
from tests.engine.cinema import MOVIES, TASTES
from tests.engine.serving.test_new_titles import entry, shop


def test_every_version_describes_its_catalogue_as_a_fresh_process_would():
    chance, first = random.Random(0), shop("text")
    versions = [(first.catalogue, first.profiles.descriptions)]
    keys = [*range(4), *range(MOVIES, MOVIES + 12)]
    for _ in range(200):
        catalogue, descriptions = versions[chance.choice([-1, -1, -1, len(versions) // 2])]
        movie = entry(chance.choice(keys), "text", chance.randrange(TASTES))
        movie.attributes["stock"] = chance.randrange(50)
        is_deleted = chance.random() < 0.1
        catalogue = catalogue.without([movie.key]) if is_deleted else catalogue.with_movies([movie])
        versions.append((catalogue, descriptions.updated(catalogue)))
    for catalogue, descriptions in versions:
        fresh = Descriptions.none(first.model).updated(catalogue)
        for read in Descriptions.appeal_of, Descriptions.factors_of:
            followed, expected = ([read(one, key) for key in keys] for one in (descriptions, fresh))
            np.testing.assert_allclose(followed, expected, atol=1e-6)
        assert len(descriptions.rows.values) <= 2 * len(keys)
