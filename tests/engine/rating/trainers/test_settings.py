import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from app.engine.rating.trainers.settings import TrainSettings


def test_a_learning_rate_alone_selects_sgd():
    assert TrainSettings().chosen_trainer == "bayes"
    assert TrainSettings(factors=12, learning_rate=0.005, epochs=100).chosen_trainer == "sgd"
    assert TrainSettings(trainer="tensorflow", learning_rate=1).chosen_trainer == "tensorflow"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"trainer": "bayes", "learning_rate": 0.1}, "learning_rate does not apply to the bayes"),
        ({"regularization": 0}, "choose sgd or tensorflow"),
        ({"trainer": "sgd", "batch_size": 8}, "choose tensorflow"),
        ({"trainer": "sgd", "early_stopping": False, "patience": 2}, "early_stopping is off"),
        ({"trainer": "tensorflow", "full_batch": True, "batch_size": 8}, "full_batch is on"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(settings, reason):
    with pytest.raises(ValidationError, match=reason):
        TrainSettings(**settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("factors", True),
        ("factors", "8"),
        ("factors", 0),
        ("factors", 513),
        ("epochs", 1.5),
        ("learning_rate", True),
        ("learning_rate", float("nan")),
        ("biases", 1),
        ("rate", 0.1),
    ],
)
def test_a_wrong_value_is_refused_by_name(name, value):
    with pytest.raises(ValidationError) as caught:
        TrainSettings(trainer="sgd", **{name: value})
    assert caught.value.errors()[0]["loc"] == (name,)


def test_given_epochs_are_all_run_unless_early_stopping_is_asked_for():
    assert TrainSettings(trainer="sgd").stops_early
    assert not TrainSettings(trainer="sgd", epochs=9).stops_early
    assert TrainSettings(trainer="sgd", epochs=9, patience=2).stops_early
    assert not TrainSettings().stops_early


def test_every_setting_is_documented():
    page = (Path(__file__).parents[4] / "docs" / "training.md").read_text()
    assert set(TrainSettings.model_fields) <= set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE))
