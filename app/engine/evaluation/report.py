"""What is known of a model: how it was trained, and how it did on held-out ratings.

The API shows and stores this, so it imports nothing heavy.
"""

from pydantic import BaseModel, ConfigDict, Field

from app.engine.rating.trainers.settings import TrainSettings


class _Figures(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Loss(_Figures):
    """The RMSE after one epoch."""

    train: float
    validation: float | None


class Errors(_Figures):
    rmse: float
    mae: float


class Cases(_Figures):
    """The held-out ratings, by what the training ratings knew of them."""

    predicted: int = 0
    unknown_user: int = 0
    unknown_movie: int = 0
    unknown_both: int = 0


class PopularityBand(_Figures):
    """The error on movies that have from `least` to `most` training ratings."""

    least: int
    most: int
    predicted: int
    rmse: float
    biases_only_rmse: float


class Lists(_Figures):
    ndcg_at_10: float
    recall_at_10: float  # the share of a user's hits that their list holds
    coverage: int  # distinct movies in all the lists


class ReplayErrors(_Figures):
    """Ratings that were each predicted just before they came, with all that came before them."""

    ratings: int
    rmse: float
    without_drift: float = Field(description="The RMSE if it did not follow the latest ratings.")


class SignalShare(_Figures):
    name: str
    meaning: str
    share: float = Field(description="How much of the order of a list it decides; they sum to 1.")


class Report(_Figures):
    """A figure is null where there were too few ratings to measure it."""

    settings: TrainSettings = Field(description="As used, with the trainer's own choices.")
    users: int
    movies: int
    ratings: int = Field(description="How many the model learnt from.")
    events: int = 0
    fit_seconds: float = Field(description="The rating model's fit alone.")
    ranking_seconds: float | None = Field(None, description="What was left to build after that.")
    losses: list[Loss]
    rejection: str | None = Field(None, description="Why the model should not be served.")

    cases: Cases = Cases()
    users_without_validation: int | None = Field(
        None, description="Training users with no held-out rating that could be predicted."
    )
    rmse: float | None = Field(None, description="On the held-out ratings that were predicted.")
    mae: float | None = None
    train_rmse: float | None = Field(None, description="On ratings that the model learnt from.")
    kept_movies_rmse: float | None = Field(None, description="On movies within the cutoff.")
    mean_only: Errors | None = None
    biases_only: Errors | None = None
    by_popularity: list[PopularityBand] = []
    replay_errors: ReplayErrors | None = None

    ndcg_at_10: float | None = None
    recall_at_10: float | None = None
    coverage: int | None = Field(None, description="Distinct movies in the users' top tens.")
    lists: int = Field(0, description="How many lists were measured.")
    list_users: int = Field(0, description="How many users' lists were measured.")
    most_liked: Lists | None = Field(None, description="The same, for one list of favourites.")
    trending: Lists | None = Field(
        None, description="The same, for what was being liked just then."
    )
    signals: list[SignalShare] = Field([], description="What its lists rest on, the most first.")
