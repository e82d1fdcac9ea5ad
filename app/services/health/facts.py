"""The state of the whole service at one moment: its processes, its jobs and its model."""

from dataclasses import dataclass
from typing import Any, Self

from app.services.health.heartbeat import Report
from app.services.runtime import Runtime
from app.services.worker.schedule import settings_in_force
from app.storage import jobs, models, processes
from app.storage.jobs import Job
from app.storage.models import StoredModel
from app.storage.state import State


@dataclass(frozen=True)
class Facts:
    state: State
    alive: list[Report]  # this process comes first
    silent: list[tuple[Report, float]]  # with the seconds for which each has been
    could_report: bool  # False during a fault of the database and just after, when no process can
    unfinished: list[Job]  # oldest first
    outcomes: list[Job]  # the last of each kind that succeeded or failed, newest first
    active: StoredModel | None
    retrain_settings: dict[str, Any]

    @classmethod
    def gather(cls, runtime: Runtime) -> Self:
        """Raises `Unavailable` if the database cannot be read."""
        with runtime.store.database.read() as transaction:
            own = runtime.heartbeat.report()
            others = [
                (Report.model_validate(report), silence)
                for report, silence in processes.all_reports(transaction)
                if report["id"] != own.id
            ]
            return cls(
                state=transaction.state,
                alive=[own, *(one for one, silence in others if silence < one.lease_seconds)],
                silent=[(one, silence) for one, silence in others if silence >= one.lease_seconds],
                could_report=runtime.heartbeat.seconds_since_failure > own.lease_seconds,
                unfinished=jobs.unfinished(transaction),
                outcomes=jobs.last_outcomes(transaction),
                active=models.get(transaction, transaction.state.active_model),
                retrain_settings=settings_in_force(transaction),
            )

    @property
    def apis(self) -> list[Report]:
        return [process for process in self.alive if process.role == "api"]

    @property
    def workers(self) -> list[Report]:
        return [process for process in self.alive if process.role == "worker"]

    @property
    def has_worker(self) -> bool:
        """`matinee train` is no standing worker, but it holds a lease while it runs a job."""
        return bool(self.workers) or any(job.is_held(self.state) for job in self.unfinished)

    @property
    def auto_retrain(self) -> bool:
        """The workers' settings decide. While there is none, this process's are the best guess."""
        return any(process.auto_retrain for process in self.workers or self.alive[:1])

    @property
    def trainers(self) -> list[str]:
        """Those that every worker has, since any of them may take a job."""
        first, *rest = self.workers or self.alive[:1]
        return [name for name in first.trainers if all(name in one.trainers for one in rest)]
