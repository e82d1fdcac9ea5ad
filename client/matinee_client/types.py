"""What the service takes and gives. `client/generate_types.py` writes this file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Id: TypeAlias = int | str
List = list  # for a class that has a field of that name


class AttributeEntries(TypedDict):
    items: list[AttributeEntry]


class AttributeEntry(TypedDict):
    name: str
    kind: Literal["number", "boolean", "date", "text", "list"]
    movies: int
    kinds: dict[str, int]
    values: list[CommonValue]
    min: bool | int | float | str | list[str] | None
    max: bool | int | float | str | list[str] | None


class Audience(TypedDict):
    movie: str
    model: int | None
    items: list[AudienceMember]


class AudienceMember(TypedDict):
    user: str
    score: float


class AudienceQuery(TypedDict):
    n: NotRequired[int]
    offset: NotRequired[int]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    movie: Id


class Cases(TypedDict):
    predicted: NotRequired[int]
    unknown_user: NotRequired[int]
    unknown_movie: NotRequired[int]
    unknown_both: NotRequired[int]


class Cause(TypedDict):
    movie: str
    title: str | None
    rating: float | None
    type: Literal["view", "save", "play", "purchase", "like", "dismiss"] | None
    strength: float


class ColdPair(TypedDict):
    user: str
    movie: str
    code: Literal["unknown_user", "unknown_movie"]


class Column(TypedDict):
    name: str
    meaning: NotRequired[str]
    cells: list[str]


class CommonValue(TypedDict):
    value: bool | int | float | str | list[str]
    movies: int


class Comparison(TypedDict):
    lift: float | None
    low: float | None
    high: float | None
    verdict: Literal["better", "worse", "no_difference", "too_early", "inconclusive"]
    summary: str


class DayFigures(TypedDict):
    lists: int
    led_to: dict[str, int]
    shares: dict[str, float]
    movies: int
    coverage: float
    error: ErrorFigures | None
    day: str


class DeleteEventsQuery(TypedDict):
    user: Id
    movie: NotRequired[Id | None]
    type: NotRequired[Literal["view", "save", "play", "purchase", "like", "dismiss"] | None]


class DeleteRatingQuery(TypedDict):
    user: Id
    movie: Id


class Enrolment(TypedDict):
    experiment: str
    variant: str
    timestamp: int


class ErrorFigures(TypedDict):
    ratings: int
    rmse: float
    promised_rmse: float | None


class Errors(TypedDict):
    rmse: float
    mae: float


class Event(TypedDict):
    user: str
    movie: str
    type: Literal["view", "save", "play", "purchase", "like", "dismiss"]
    timestamp: int
    count: int


class EventPage(TypedDict):
    items: list[Event]
    next: str | None


class EventReceipt(TypedDict):
    stored: int
    repeated: int


class EventsSummary(TypedDict):
    rows: int
    stored: int
    dry_run: bool
    reading: Reading
    users: int
    movies: int
    unmatched: list[str]
    repeated: int
    types: dict[str, int]


class Experiment(TypedDict):
    name: str
    placement: str
    variants: dict[str, dict[str, Any]]
    control: str
    goal: Literal["any", "view", "save", "play", "purchase", "like", "dismiss", "rating"]
    status: Literal["running", "stopped"]
    users: int
    started_at: int
    counts_until: int


class ExperimentResults(TypedDict):
    name: str
    placement: str
    variants: dict[str, dict[str, Any]]
    control: str
    goal: Literal["any", "view", "save", "play", "purchase", "like", "dismiss", "rating"]
    status: Literal["running", "stopped"]
    users: int
    started_at: int
    counts_until: int
    results: list[VariantResult]


class Experiments(TypedDict):
    items: list[Experiment]


class ExportEventsQuery(TypedDict):
    format: NotRequired[Literal["csv", "jsonl", "parquet"]]


class ExportMoviesQuery(TypedDict):
    format: NotRequired[Literal["csv", "jsonl", "parquet"]]


class ExportRatingsQuery(TypedDict):
    format: NotRequired[Literal["csv", "jsonl", "parquet"]]


class Figures(TypedDict):
    lists: int
    led_to: dict[str, int]
    shares: dict[str, float]
    movies: int
    coverage: float
    error: ErrorFigures | None


class GetExperimentQuery(TypedDict):
    goal: NotRequired[
        Literal["any", "view", "save", "play", "purchase", "like", "dismiss", "rating"] | None
    ]


class GetPerformanceQuery(TypedDict):
    days: NotRequired[int]
    placement: NotRequired[Id | None]
    model: NotRequired[int | None]


class ImportEventsQuery(TypedDict):
    columns: NotRequired[str]
    user: NotRequired[str]
    wide: NotRequired[Literal["no", "users", "movies"]]
    scale: NotRequired[str]
    unrated: NotRequired[str]
    unrated_as: NotRequired[Literal["", "view", "save", "play", "purchase", "like", "dismiss"]]
    date_order: NotRequired[Literal["auto", "day-first", "month-first"]]
    time_unit: NotRequired[Literal["auto", "seconds", "milliseconds", "days"]]
    separator: NotRequired[str]
    encoding: NotRequired[str]
    part: NotRequired[str]
    skip_invalid: NotRequired[bool]
    type: NotRequired[str]
    types: NotRequired[str]
    dry_run: NotRequired[bool]


class ImportMoviesQuery(TypedDict):
    columns: NotRequired[str]
    user: NotRequired[str]
    wide: NotRequired[Literal["no", "users", "movies"]]
    scale: NotRequired[str]
    unrated: NotRequired[str]
    unrated_as: NotRequired[Literal["", "view", "save", "play", "purchase", "like", "dismiss"]]
    date_order: NotRequired[Literal["auto", "day-first", "month-first"]]
    time_unit: NotRequired[Literal["auto", "seconds", "milliseconds", "days"]]
    separator: NotRequired[str]
    encoding: NotRequired[str]
    part: NotRequired[str]
    skip_invalid: NotRequired[bool]
    dry_run: NotRequired[bool]


class ImportRatingsQuery(TypedDict):
    columns: NotRequired[str]
    user: NotRequired[str]
    wide: NotRequired[Literal["no", "users", "movies"]]
    scale: NotRequired[str]
    unrated: NotRequired[str]
    unrated_as: NotRequired[Literal["", "view", "save", "play", "purchase", "like", "dismiss"]]
    date_order: NotRequired[Literal["auto", "day-first", "month-first"]]
    time_unit: NotRequired[Literal["auto", "seconds", "milliseconds", "days"]]
    separator: NotRequired[str]
    encoding: NotRequired[str]
    part: NotRequired[str]
    skip_invalid: NotRequired[bool]
    dry_run: NotRequired[bool]


class Job(TypedDict):
    id: int
    kind: Literal["retrain", "purge"]
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    automatic: bool
    settings: dict[str, Any]
    stage: str | None
    progress: float
    attempts: int
    model: int | None
    error: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None


class Jobs(TypedDict):
    items: list[Job]


class ListEventsQuery(TypedDict):
    user: NotRequired[Id | None]
    movie: NotRequired[Id | None]
    type: NotRequired[Literal["view", "save", "play", "purchase", "like", "dismiss"] | None]
    sort: NotRequired[Literal["newest"] | None]
    limit: NotRequired[int]
    cursor: NotRequired[str | None]


class ListItem(TypedDict):
    movie: str
    title: str | None
    genres: list[str]
    year: int | None
    score: float
    rating: float | None
    reason: Literal["history", "trending", "content", "boost", "explore"]
    because: list[Cause]
    attributes: dict[str, bool | int | float | str | list[str] | None]


class ListRatingsQuery(TypedDict):
    user: NotRequired[Id | None]
    movie: NotRequired[Id | None]
    sort: NotRequired[Literal["newest", "highest"] | None]
    limit: NotRequired[int]
    cursor: NotRequired[str | None]


class Lists(TypedDict):
    ndcg_at_10: float
    recall_at_10: float
    coverage: int


class Loss(TypedDict):
    train: float
    validation: float | None


class Merge(TypedDict):
    into: Id


class MergeReceipt(TypedDict):
    user: str
    ratings: int
    events: int


class ModelFigures(TypedDict):
    lists: int
    led_to: dict[str, int]
    shares: dict[str, float]
    movies: int
    coverage: float
    error: ErrorFigures | None
    model: int | None


class Models(TypedDict):
    items: list[TrainedModel]


class MovieChange(TypedDict):
    title: NotRequired[str | None]
    genres: NotRequired[Sequence[str]]
    year: NotRequired[int | None]
    hidden: NotRequired[bool]
    attributes: NotRequired[Mapping[str, float | bool | str | Sequence[str] | None]]


class MovieEntries(TypedDict):
    items: list[MovieEntry]
    next: str | None


class MovieEntry(TypedDict):
    movie: str
    title: str | None
    genres: list[str]
    year: int | None
    hidden: bool
    attributes: dict[str, bool | int | float | str | list[str] | None]
    ratings: int
    events: int


class MovieList(TypedDict):
    source: Literal["model", "fold_in", "content", "popular"]
    model: int | None
    items: List[ListItem]
    notes: List[str]
    variant: str | None
    list: str


class MoviesSummary(TypedDict):
    rows: int
    stored: int
    dry_run: bool
    reading: Reading
    fields: list[str]
    attributes: dict[str, Literal["number", "boolean", "date", "text", "list"]]


class NewEvent(TypedDict):
    user: Id
    movie: Id
    type: Literal["view", "save", "play", "purchase", "like", "dismiss"]
    timestamp: NotRequired[int | str | datetime | None]
    count: NotRequired[int | None]
    list: NotRequired[Id | None]


class NewRating(TypedDict):
    user: Id
    movie: Id
    rating: float
    timestamp: NotRequired[int | str | datetime | None]
    list: NotRequired[Id | None]


class Notice(TypedDict):
    code: str
    severity: Literal["error", "warning"]
    summary: str
    detail: str


class OnboardingBody(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    user: NotRequired[Id | None]
    users: NotRequired[Sequence[Id] | None]
    ratings: NotRequired[Sequence[VisitorRating] | None]
    events: NotRequired[Sequence[VisitorEvent] | None]
    candidates: NotRequired[Sequence[Id] | None]


class OnboardingGivenQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]


class OnboardingQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    user: NotRequired[Id | None]


class Performance(TypedDict):
    total: Figures
    by_day: list[DayFigures]
    by_placement: list[PlacementFigures]
    by_model: list[ModelFigures]


class PlacementFigures(TypedDict):
    lists: int
    led_to: dict[str, int]
    shares: dict[str, float]
    movies: int
    coverage: float
    error: ErrorFigures | None
    placement: str


class Plan(TypedDict):
    placement: NotRequired[str]
    variants: Mapping[str, Any]
    control: NotRequired[str | None]
    goal: NotRequired[
        Literal["any", "view", "save", "play", "purchase", "like", "dismiss", "rating"]
    ]


class PopularBody(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    user: NotRequired[Id | None]
    users: NotRequired[Sequence[Id] | None]
    ratings: NotRequired[Sequence[VisitorRating] | None]
    events: NotRequired[Sequence[VisitorEvent] | None]
    candidates: NotRequired[Sequence[Id] | None]
    days: NotRequired[float | None]


class PopularGivenQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]


class PopularQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    user: NotRequired[Id | None]
    days: NotRequired[float | None]


class PopularityBand(TypedDict):
    least: int
    most: int
    predicted: int
    rmse: float
    biases_only_rmse: float


class PredictManyQuery(TypedDict):
    fallback: NotRequired[bool]
    at: NotRequired[int | None]


class PredictQuery(TypedDict):
    user: Id
    movie: Id
    fallback: NotRequired[bool]
    at: NotRequired[int | None]


class Prediction(TypedDict):
    user: str
    movie: str
    title: str | None
    rating: float
    std: float
    source: Literal["model", "fold_in", "content", "popular"]
    model: int


class Predictions(TypedDict):
    items: list[Prediction | ColdPair]


class Probe(TypedDict):
    status: str


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str


class Rating(TypedDict):
    user: str
    movie: str
    rating: float
    timestamp: int


class RatingPage(TypedDict):
    items: list[Rating]
    next: str | None


class RatingsSummary(TypedDict):
    rows: int
    stored: int
    dry_run: bool
    reading: Reading
    users: int
    movies: int
    unmatched: list[str]
    superseded: int
    events: int
    lowest: float | None
    highest: float | None
    scale: list[float]


class Reading(TypedDict):
    format: NotRequired[Literal["csv", "jsonl", "parquet", "xlsx"]]
    separator: NotRequired[str | None]
    encoding: NotRequired[str | None]
    header: NotRequired[bool]
    columns: NotRequired[dict[str, str]]
    unused: NotRequired[list[str]]
    preview: NotRequired[list[Column]]
    sample: NotRequired[list[dict[str, Any]]]
    notes: NotRequired[list[str]]
    skipped: NotRequired[int]
    skipped_rows: NotRequired[list[SkippedRow]]


class ReadyQuery(TypedDict):
    allow_untrained: NotRequired[bool]


class Receipt(TypedDict):
    stored: int
    superseded: int


class RecommendBody(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    sort: NotRequired[Literal["score", "rating"]]
    explain: NotRequired[bool]
    user: NotRequired[Id | None]
    users: NotRequired[Sequence[Id] | None]
    ratings: NotRequired[Sequence[VisitorRating] | None]
    events: NotRequired[Sequence[VisitorEvent] | None]
    candidates: NotRequired[Sequence[Id] | None]


class RecommendGivenQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    sort: NotRequired[Literal["score", "rating"]]
    explain: NotRequired[bool]


class RecommendQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    sort: NotRequired[Literal["score", "rating"]]
    explain: NotRequired[bool]
    user: Id


class Recommendations(TypedDict):
    source: Literal["model", "fold_in", "content", "popular"]
    model: int | None
    items: List[ListItem]
    notes: List[str]
    variant: str | None
    list: str
    user: str | None


class ReplayErrors(TypedDict):
    ratings: int
    rmse: float
    without_drift: float


class SearchMoviesQuery(TypedDict):
    q: NotRequired[str]
    filter: NotRequired[str | None]
    at: NotRequired[int | None]
    limit: NotRequired[int]
    cursor: NotRequired[str | None]


class SignalShare(TypedDict):
    name: str
    meaning: str
    share: float


class SimilarBody(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    user: NotRequired[Id | None]
    users: NotRequired[Sequence[Id] | None]
    ratings: NotRequired[Sequence[VisitorRating] | None]
    events: NotRequired[Sequence[VisitorEvent] | None]
    candidates: NotRequired[Sequence[Id] | None]
    movie: Id


class SimilarGivenQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]


class SimilarQuery(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    offset: NotRequired[int]
    fields: NotRequired[Sequence[str]]
    at: NotRequired[int | None]
    placement: NotRequired[str | None]
    user: NotRequired[Id | None]
    movie: Id


class SkippedRow(TypedDict):
    line: int
    value: str
    cause: str


class Stats(TypedDict):
    users: int
    movies: int
    ratings: int
    events: int
    density: float
    catalogue: int
    min_rating: float
    max_rating: float
    model: int | None
    model_age_seconds: float | None
    changes_since_model: int
    retraining: Literal["idle", "queued", "running", "failing", "paused", "off"]
    retraining_error: str | None
    retrain_settings: dict[str, Any]
    trainers: list[str]
    paused: bool
    jobs_queued: int
    jobs_running: int
    api_processes: int
    workers: int
    health: Literal["ok", "warning", "error"]
    notices: list[Notice]


class Stop(TypedDict):
    status: Literal["stopped"]


class TrainSettings(TypedDict):
    trainer: NotRequired[Literal["bayes", "sgd", "tensorflow"] | None]
    factors: NotRequired[int | None]
    epochs: NotRequired[int | None]
    seed: NotRequired[int]
    cutoff: NotRequired[int | None]
    learning_rate: NotRequired[float | None]
    regularization: NotRequired[float | None]
    biases: NotRequired[bool | None]
    initial_factors: NotRequired[Literal["small", "uniform", "normal"] | None]
    early_stopping: NotRequired[bool | None]
    patience: NotRequired[int | None]
    threshold: NotRequired[float | None]
    batch_size: NotRequired[int | None]
    full_batch: NotRequired[bool | None]


class TrainedModel(TypedDict):
    settings: TrainSettings
    users: int
    movies: int
    ratings: int
    events: NotRequired[int]
    fit_seconds: float
    ranking_seconds: NotRequired[float | None]
    losses: list[Loss]
    rejection: NotRequired[str | None]
    cases: NotRequired[Cases]
    users_without_validation: NotRequired[int | None]
    rmse: NotRequired[float | None]
    mae: NotRequired[float | None]
    train_rmse: NotRequired[float | None]
    kept_movies_rmse: NotRequired[float | None]
    mean_only: NotRequired[Errors | None]
    biases_only: NotRequired[Errors | None]
    by_popularity: NotRequired[list[PopularityBand]]
    replay_errors: NotRequired[ReplayErrors | None]
    ndcg_at_10: NotRequired[float | None]
    recall_at_10: NotRequired[float | None]
    coverage: NotRequired[int | None]
    lists: NotRequired[int]
    list_users: NotRequired[int]
    most_liked: NotRequired[Lists | None]
    trending: NotRequired[Lists | None]
    signals: NotRequired[list[SignalShare]]
    id: int
    active: bool
    status: Literal["accepted", "rejected", "damaged"]
    file: str
    checksum: str
    created_at: float


class UserRecord(TypedDict):
    user: str
    ratings: list[Rating]
    events: list[Event]
    experiments: list[Enrolment]


class VariantOptions(TypedDict):
    n: NotRequired[int]
    genre: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[Id]]
    filter: NotRequired[str | None]
    boost: NotRequired[str | None]
    boost_by: NotRequired[float]
    diversity: NotRequired[float]
    explore: NotRequired[float]
    repeat: NotRequired[bool]
    fallback: NotRequired[bool]
    baseline: NotRequired[bool]
    sort: NotRequired[Literal["score", "rating"]]


class VariantResult(TypedDict):
    lists: int
    led_to: dict[str, int]
    shares: dict[str, float]
    name: str
    users: int
    users_who_acted: int
    actions: int
    comparison: Comparison | None


class VisitorEvent(TypedDict):
    movie: Id
    type: Literal["view", "save", "play", "purchase", "like", "dismiss"]
    timestamp: NotRequired[int | str | datetime | None]


class VisitorRating(TypedDict):
    movie: Id
    rating: float
