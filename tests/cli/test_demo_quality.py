"""What the default settings reach on real ratings, so that no change makes it worse unnoticed."""

from click.testing import CliRunner

from app.cli.demo import demo_files
from app.cli.main import matinee
from app.services import training
from app.services.store import Store
from harness.servers import environment_of


def test_a_default_retrain_of_the_demo_keeps_its_quality(settings):
    """The bounds are just beyond the measured figures. Tighten them when the figures improve."""
    with demo_files() as (movies, ratings):
        for command in (
            ["import", "movies", str(movies)],
            ["import", "ratings", str(ratings)],
            ["train"],
        ):
            CliRunner().invoke(
                matinee, command, env=environment_of(settings), catch_exceptions=False
            )
    with Store(settings) as store:
        model = training.get_model(store, 1)
    assert (model.ratings, model.rejection) == (100_016, None)
    assert model.rmse < 0.836  # measured 0.8327
    assert model.replay_errors.rmse < 0.800  # 0.7946
    assert model.ndcg_at_10 > 0.077  # 0.0807
    assert model.coverage > 1_100  # 1,264
