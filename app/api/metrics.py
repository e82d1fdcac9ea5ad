"""Prometheus metrics: counters, summed over `serve`'s processes, and the store's gauges."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

from fastapi import Request
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.engine.evaluation.report import Report
from app.errors import Unavailable, UnknownMovie, UnknownUser
from app.services.health.traffic import ANSWERS, Traffic
from app.services.runtime import Runtime
from app.services.stats import stats

Answer = TypeVar("Answer", bound=Mapping[str, Any])

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self.traffic = Traffic()
        self._registry = CollectorRegistry()
        latency = Histogram(
            "matinee_request_seconds",
            "Time to answer, by route and status.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        answers = Counter(
            "matinee_answers",
            "Predictions and lists, by their source or their cold-start code.",
            ["outcome"],
            registry=self._registry,
        )
        self._latency, self._answers = cache(latency.labels), cache(answers.labels)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._latency(route, status).observe(seconds)

    def count_answers(self, outcome: str, count: int = 1) -> None:
        self._answers(outcome).inc(count)
        self.traffic.count(ANSWERS, outcome, count)

    def exposition(self, runtime: Runtime) -> bytes:
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        counts = MultiProcessCollector(None) if shared else self._registry  # type: ignore[no-untyped-call]
        return generate_latest(counts) + generate_latest(_StoreGauges(runtime))


def counted(request: Request, answer: Callable[..., Answer], *arguments: Any) -> Answer:
    """Call `answer`, and count its source or its cold start."""
    metrics: Metrics = request.scope["state"]["metrics"]
    try:
        result = answer(*arguments)
    except (UnknownUser, UnknownMovie) as cold:
        metrics.count_answers(cold.code)
        raise
    metrics.count_answers(result["source"])
    return result


class _StoreGauges(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterable[Metric]:
        for name, value, meaning in self._readings():
            if value is not None:
                yield GaugeMetricFamily(f"matinee_{name}", meaning, value)

    def _readings(self) -> Iterator[tuple[str, float | None, str]]:
        snapshot = self._runtime.replica.snapshot
        if snapshot.model:
            report = Report.model_validate(snapshot.model.report)
            yield "model", snapshot.model.id, "The model being served."
            yield "model_rmse", report.rmse, "Its error on held-out ratings."
            yield "model_ndcg_at_10", report.ndcg_at_10, "Its list quality on those."
        try:
            now = stats(self._runtime)
        except Unavailable:
            now = None
        is_up = now is not None and not self._runtime.heartbeat.report().write_fault
        yield "database_up", is_up, "Whether the database answers, and takes writes."
        if now:
            yield "model_age_seconds", now.model_age_seconds, "Since its ratings were read."
            yield "changes_waiting", now.changes_since_model, "Changes since then."
            yield "ratings", now.ratings, "Ratings stored."
            yield "events", now.events, "Events stored."
            yield "users", now.users, "Users with a rating or an event."
            yield "movies", now.movies, "Movies with a rating or an event."
            yield "jobs_queued", now.jobs_queued, "Retrains that are waiting."
            yield "jobs_running", now.jobs_running, "Retrains that are running."
            yield "retraining_paused", now.paused, "Whether a rollback has paused retraining."
            yield "retraining_failing", bool(now.retraining_error), "Whether the last job failed."
            errors = sum(notice.severity == "error" for notice in now.notices)
            yield "health_errors", errors, "Notices in /stats that something is not working."
            yield "health_warnings", len(now.notices) - errors, "Its other notices."
