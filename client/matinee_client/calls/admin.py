"""Training, live results and status."""

import time
from typing import Unpack

from matinee_client import types as t
from matinee_client.errors import JobFailed
from matinee_client.sending import Sender, segment
from matinee_client.steps import Steps, call

LONGEST_POLL_SECONDS = 2


class AdminCalls(Sender):
    @call
    def retrain(self, /, **settings: Unpack[t.TrainSettings]) -> Steps[t.Job]:
        """Start to train a model. `wait` follows the job."""
        return self._send("POST", "/retrain", body=settings, is_repeatable=False)

    @call
    def purge(self) -> Steps[t.Job]:
        """Start to remove deleted users from every file. `wait` follows the job."""
        return self._send("POST", "/purge", is_repeatable=False)

    @call
    def wait(self, job: t.Job | int, timeout: float | None = None) -> Steps[t.Job]:
        """The job, once it has succeeded. Raises `JobFailed` or `TimeoutError` otherwise."""
        job_id, started = job if isinstance(job, int) else job["id"], time.monotonic()
        while True:
            latest = yield from AdminCalls.get_job.steps(self, job_id)
            if latest["status"] == "succeeded":
                return latest
            if latest["finished_at"]:
                error = JobFailed(latest["error"] or f"Job {job_id} was {latest['status']}.")
                error.job = latest
                raise error
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"Job {job_id} is still {latest['status']} after {timeout:g} s.")
            yield min(0.05 + waited / 10, LONGEST_POLL_SECONDS)

    @call
    def list_jobs(self) -> Steps[t.Jobs]:
        return self._send("GET", "/jobs")

    @call
    def get_job(self, job_id: int) -> Steps[t.Job]:
        return self._send("GET", f"/jobs/{job_id}")

    @call
    def cancel_job(self, job_id: int) -> Steps[t.Job]:
        return self._send("DELETE", f"/jobs/{job_id}")

    @call
    def list_models(self) -> Steps[t.Models]:
        return self._send("GET", "/models")

    @call
    def get_model(self, model_id: int) -> Steps[t.TrainedModel]:
        return self._send("GET", f"/models/{model_id}")

    @call
    def activate_model(self, model_id: int) -> Steps[t.TrainedModel]:
        """Roll back to a model. Automatic retraining pauses until a requested one succeeds."""
        return self._send("POST", f"/models/{model_id}/activate")

    @call
    def get_performance(self, /, **query: Unpack[t.GetPerformanceQuery]) -> Steps[t.Performance]:
        """The lists that were shown, and what came of them."""
        return self._send("GET", "/performance", query)

    @call
    def list_experiments(self) -> Steps[t.Experiments]:
        return self._send("GET", "/experiments")

    @call
    def put_experiment(self, /, name: str, **plan: Unpack[t.Plan]) -> Steps[t.Experiment]:
        """Start to split the users of one `placement` between `variants`."""
        return self._send("PUT", f"/experiments/{segment(name)}", body=plan)

    @call
    def get_experiment(
        self, /, name: str, **query: Unpack[t.GetExperimentQuery]
    ) -> Steps[t.ExperimentResults]:
        return self._send("GET", f"/experiments/{segment(name)}", query)

    @call
    def stop_experiment(self, name: str) -> Steps[t.Experiment]:
        return self._send("PATCH", f"/experiments/{segment(name)}", body={"status": "stopped"})

    @call
    def delete_experiment(self, name: str) -> Steps[None]:
        return self._send("DELETE", f"/experiments/{segment(name)}")

    @call
    def health(self) -> Steps[t.Probe]:
        return self._send("GET", "/health")

    @call
    def ready(self, /, **query: Unpack[t.ReadyQuery]) -> Steps[t.Probe]:
        """Raises `NoModel` at once if none is being served."""
        return self._send("GET", "/ready", query, is_repeatable=False)

    @call
    def get_stats(self) -> Steps[t.Stats]:
        return self._send("GET", "/stats")

    @call
    def get_metrics(self) -> Steps[str]:
        """In the Prometheus format."""
        return self._send("GET", "/metrics")
