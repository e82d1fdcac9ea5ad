"""Models and jobs: showing them, retraining, cancelling and rolling back."""

from typing import Annotated, NamedTuple, Self

from fastapi import APIRouter, Form, Response
from pydantic import Field

from app.dashboard.context import Page, PageDep
from app.dashboard.page_route import PageRoute
from app.engine.rating.trainers.settings import TrainSettings
from app.reports import charts
from app.services import training
from app.services.stats import stats
from app.services.store import Store
from app.services.training import Job, TrainedModel

router = APIRouter(route_class=PageRoute)

Number = Annotated[int, Field(ge=1, lt=2**31)]


class Queue(NamedTuple):
    jobs: list[Job]  # newest first
    current: Job | None  # the one that is running, or the next to run
    awaits_worker: bool

    @classmethod
    def of(cls, store: Store) -> Self:
        jobs = training.list_jobs(store)
        current = next((job for job in reversed(jobs) if job.finished_at is None), None)
        return cls(jobs, current, training.awaits_worker(store))

    @property
    def mark(self) -> str:
        """A token that changes whenever a job is added or the current one ends."""
        return "-".join(str(job.id) for job in [*self.jobs[:1], self.current] if job)


class RetrainForm(TrainSettings, strict=False, frozen=True):
    """A form sends every value as text."""


@router.get("/ui/models")
def show_models(page: PageDep, id: Number | None = None) -> Response:
    store = page.store
    queue = Queue.of(store)
    page.catch_up()
    models = training.list_models(store)
    shown = max(models, key=lambda model: (model.active, model.id), default=None)
    if id:
        shown = training.get_model(store, id)
    losses = shown.losses if shown else []
    return page.render(
        "models",
        stats=stats(page.runtime),
        queue=queue,
        models=models,
        shown=shown,
        seconds={
            job.model: job.finished_at - job.started_at
            for job in queue.jobs
            if job.finished_at and job.started_at
        },
        settings=_settings_side_by_side(models),
        curves=charts.loss_curves([at.train for at in losses], [at.validation for at in losses]),
    )


@router.get("/ui/progress")
def show_progress(page: PageDep, mark: str = "") -> Response:
    """The progress bar, which the page polls. A 204 tells it to reload as a whole."""
    queue = Queue.of(page.store)
    if queue.mark != mark:
        return Response(status_code=204)
    return page.render("progress", queue=queue)


@router.post("/ui/retrain")
def retrain(page: PageDep, form: Annotated[RetrainForm, Form()]) -> Response:
    training.request_retrain(page.store, form)
    return _back(page)


@router.post("/ui/cancel")
def cancel(page: PageDep, id: Annotated[Number, Form()]) -> Response:
    training.cancel_job(page.store, id)
    return _back(page)


@router.post("/ui/activate")
def activate(
    page: PageDep, id: Annotated[Number, Form()], agreed: Annotated[int, Form()] = 0
) -> Response:
    """This cancels unfinished jobs, so it asks first. `agreed` is the last job that it named."""
    unfinished = [job for job in training.list_jobs(page.store) if job.finished_at is None]
    if unfinished and unfinished[0].id > agreed:
        return page.render("confirm_rollback", id=id, unfinished=unfinished)
    training.activate_model(page.store, id)
    return page.redirect("/ui/models")


def _settings_side_by_side(models: list[TrainedModel]) -> dict[str, list[object]]:
    """Each setting that any of the models has, with its value in each."""
    used = [model.settings.model_dump() if model.ratings else {} for model in models]
    rows = {name: [each.get(name) for each in used] for name in TrainSettings.model_fields}
    return {name: row for name, row in rows.items() if any(value is not None for value in row)}


def _back(page: Page) -> Response:
    """Go to where training is shown, which until there is a model is the first page."""
    return page.redirect("/ui/models" if page.snapshot.model else "/")
