"""The settings of a fit, shared by `POST /retrain` and the command line."""

from typing import Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

TrainerName: TypeAlias = Literal["bayes", "sgd", "tensorflow"]

_COMMON = {"trainer", "factors", "epochs", "seed", "cutoff"}
_DESCENT = {
    "learning_rate",
    "regularization",
    "biases",
    "initial_factors",
    "early_stopping",
    "patience",
    "threshold",
}
SETTINGS_OF: dict[TrainerName, set[str]] = {
    "bayes": _COMMON,
    "sgd": _COMMON | _DESCENT,
    "tensorflow": _COMMON | _DESCENT | {"batch_size", "full_batch"},
}


class TrainSettings(BaseModel):
    """How to train. Whatever is left out, the trainer chooses."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    trainer: TrainerName | None = Field(
        None, description="The method: bayes, unless a learning rate is given, which selects sgd."
    )
    factors: int | None = Field(None, ge=1, le=512, description="The length of each vector.")
    epochs: int | None = Field(None, ge=1, le=10_000, description="Passes over the ratings.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same model.")
    cutoff: int | None = Field(
        None,
        ge=1,
        le=100_000_000,
        description="Only this many of the most rated movies get factors; the rest get a bias.",
    )
    learning_rate: float | None = Field(
        None, gt=0, le=100, description="The size of each step (sgd, tensorflow)."
    )
    regularization: float | None = Field(
        None, ge=0, le=100, description="The pull towards zero; 0 is none (sgd, tensorflow)."
    )
    biases: bool | None = Field(
        None,
        description="Learn a mean and biases. If off, vectors alone fit the ratings as they are "
        "(sgd, tensorflow).",
    )
    initial_factors: Literal["small", "uniform", "normal"] | None = Field(
        None,
        description="Start near zero, uniform from 0 to 1, or standard normal (sgd, tensorflow).",
    )
    early_stopping: bool | None = Field(
        None,
        description="Stop once the error on held-out training rows stops falling. On, unless "
        "epochs are given (sgd, tensorflow).",
    )
    patience: int | None = Field(
        None, ge=1, le=10_000, description="Stop after this many epochs with no improvement."
    )
    threshold: float | None = Field(
        None, ge=0, lt=1, description="The relative fall in error that counts as an improvement."
    )
    batch_size: int | None = Field(
        None, ge=1, le=100_000_000, description="Ratings in each step (tensorflow)."
    )
    full_batch: bool | None = Field(
        None, description="Take one step an epoch, on all ratings (tensorflow)."
    )

    @property
    def chosen_trainer(self) -> TrainerName:
        return self.trainer or ("bayes" if self.learning_rate is None else "sgd")

    @property
    def stops_early(self) -> bool:
        if self.early_stopping is not None:
            return self.early_stopping
        if "early_stopping" not in SETTINGS_OF[self.chosen_trainer]:
            return False
        return self.epochs is None or self.patience is not None or self.threshold is not None

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which `defaults` stand in for whatever was left out."""
        return type(self)(**defaults | self.model_dump(exclude_none=True))

    def without_early_stopping(self) -> Self:
        if not self.stops_early:
            return self
        changes = {"early_stopping": False, "patience": None, "threshold": None}
        return self.model_copy(update=changes)

    @model_validator(mode="after")
    def _refuse_what_does_not_apply(self) -> Self:
        for name in self.model_dump(exclude_none=True):
            if name not in SETTINGS_OF[self.chosen_trainer]:
                takers = " or ".join(one for one, names in SETTINGS_OF.items() if name in names)
                raise ValueError(
                    f"{name} does not apply to the {self.chosen_trainer} trainer; "
                    f"leave it out, or choose {takers}"
                )
            if name in ("patience", "threshold") and self.early_stopping is False:
                raise ValueError(f"{name} does not apply when early_stopping is off")
        if self.full_batch and self.batch_size is not None:
            raise ValueError("batch_size does not apply when full_batch is on")
        return self
