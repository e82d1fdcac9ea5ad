"""`matinee train` and `matinee worker`."""

import logging
import threading
import time
from typing import TYPE_CHECKING, Any

import click

from app.cli.context import progress_bar, store_options, worker_options
from app.cli.options import options_of, parse
from app.cli.processes import exit_at_once, run_worker
from app.engine.rating.trainers.settings import TrainSettings
from app.errors import TrainingFailed
from app.settings import Settings
from app.wording import count, feedback_count

if TYPE_CHECKING:
    from app.services.training import TrainedModel


@click.command()
@options_of(TrainSettings)
@store_options
def train(**flags: Any) -> None:
    """Train a model on the stored ratings and events. A running service switches to it."""
    from app.services import training
    from app.services.missing_files import find_lost_models
    from app.services.store import Store
    from app.services.worker.loop import Worker

    settings = parse(TrainSettings, flags)
    with Store(parse(Settings, flags)) as store:
        find_lost_models(store)  # refuses a model store that the running service does not use
        job = training.request_retrain(store, settings)
        worker = Worker(store)
        logging.getLogger("matinee").addHandler(logging.NullHandler())
        thread = threading.Thread(target=worker.run_until_ended, args=[job.id], daemon=True)
        thread.start()
        try:
            with progress_bar() as show:
                while job.finished_at is None:
                    show(job.stage or job.status, job.progress)
                    time.sleep(0.05)
                    job = training.get_job(store, job.id)
        except KeyboardInterrupt:
            training.cancel_job(store, job.id)
            worker.stop()
            exit_at_once("Cancelled. The last model stays.")
        if job.status != "succeeded":
            raise TrainingFailed(job.error or "The job was cancelled.")
        click.echo("\n".join(_summary(training.get_model(store, job.id))))
        thread.join()


@click.command()
@store_options
@worker_options
def worker(**flags: Any) -> None:
    """Run retraining jobs, apart from any API process."""
    run_worker(parse(Settings, flags))


def _summary(model: "TrainedModel") -> list[str]:
    settings, learnt = model.settings, feedback_count(model.ratings, model.events)
    if model.ratings:
        lines = [
            f"Model {model.id} is active: {settings.trainer}, {settings.factors} factors,"
            f" {settings.epochs} epochs, on {learnt} in {model.fit_seconds:.1f} s."
        ]
    else:
        lines = [f"Model {model.id} is active, on {learnt}. With no ratings, it predicts none."]
    if model.rmse is not None and model.biases_only and model.mean_only:
        lines.append(
            f"RMSE on held-out ratings: {model.rmse:.4f}"
            f" (biases only {model.biases_only.rmse:.4f}, mean only {model.mean_only.rmse:.4f})."
        )
    if errors := model.replay_errors:
        lines.append(
            f"RMSE on {count(errors.ratings, 'replayed rating')}: {errors.rmse:.4f}"
            f" ({errors.without_drift:.4f} without following the latest ratings)."
        )
    if model.ndcg_at_10 is not None and model.trending and model.most_liked:
        lines.append(
            f"nDCG@10 of {count(model.lists, 'replayed list')}: {model.ndcg_at_10:.3f} (trending"
            f" {model.trending.ndcg_at_10:.3f}, most liked {model.most_liked.ndcg_at_10:.3f})."
        )
    if model.signals:
        lines.append("Its lists rest most on:")
        lines += [f"{signal.share:6.0%}  {signal.meaning}" for signal in model.signals[:3]]
    return lines
