"""Models and jobs: showing them, retraining, cancelling and rolling back."""

from typing import Annotated, NamedTuple, Self

from fastapi import Response
from pydantic import BaseModel, Field, model_validator

from app.dashboard.routing import Pages
from app.dashboard.visit import Visit
from app.engine.rating.trainers.settings import TrainSettings
from app.reports import charts
from app.services import training
from app.services.stats import stats
from app.services.store import Store
from app.services.training import Job

pages = Pages()

Number = Annotated[int, Field(ge=1, lt=2**31)]


class Queue(NamedTuple):
    jobs: list[Job]  # newest first
    current: Job | None  # the one that is running, or the next to run

    @classmethod
    def of(cls, store: Store) -> Self:
        jobs = training.list_jobs(store)
        return cls(jobs, next((job for job in reversed(jobs) if job.finished_at is None), None))

    @property
    def mark(self) -> str:
        """Changes whenever a job is added or the current one ends."""
        return "-".join(str(job.id) for job in [*self.jobs[:1], self.current] if job)


class Shown(BaseModel):
    id: Number | None = None


class Chosen(BaseModel):
    id: Number


class Seen(BaseModel):
    mark: str = ""


class RetrainForm(TrainSettings, strict=False, frozen=True):
    @model_validator(mode="before")
    @classmethod
    def _blank_is_left_out(cls, fields: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in fields.items() if value != ""}


@pages.add("GET /ui/models")
def show_models(visit: Visit, query: Shown) -> Response:
    store = visit.store
    queue = Queue.of(store)
    visit.catch_up()
    models = training.list_models(store)
    shown = max(models, key=lambda model: (model.active, model.id), default=None)
    if query.id:
        shown = training.get_model(store, query.id)
    losses = shown.losses if shown else []
    return visit.page(
        "models",
        stats=stats(store, visit.snapshot),
        queue=queue,
        models=models,
        shown=shown,
        curves=charts.loss_curves([at.train for at in losses], [at.validation for at in losses]),
    )


@pages.add("GET /ui/progress")
def show_progress(visit: Visit, query: Seen) -> Response:
    """The part of a page that moves. No content means that the whole page is out of date."""
    queue = Queue.of(visit.store)
    if queue.mark != query.mark:
        return Response(status_code=204)
    return visit.page("progress", queue=queue)


@pages.add("POST /ui/retrain")
def retrain(visit: Visit, form: RetrainForm) -> Response:
    training.request_retrain(visit.store, form)
    return _back(visit)


@pages.add("POST /ui/cancel")
def cancel(visit: Visit, form: Chosen) -> Response:
    training.cancel_job(visit.store, form.id)
    return _back(visit)


@pages.add("POST /ui/activate")
def activate(visit: Visit, form: Chosen) -> Response:
    training.activate_model(visit.store, form.id)
    return visit.redirect("/ui/models")


def _back(visit: Visit) -> Response:
    """Until there is a model, training is followed on the first page."""
    return visit.redirect("/ui/models" if visit.snapshot.model else "/")
