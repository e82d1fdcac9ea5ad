"""Which feedback to learn from and which to test on. Each field is a flag."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class SplitOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    train: str | None = Field(
        None, description="A ratings file, URL or - to use in place of what is stored."
    )
    events: str | None = Field(
        None, description="An events file, URL or -, alone or beside --train."
    )
    test: str | None = Field(None, description="A file of test ratings, in place of a split.")
    split: Literal["random", "chronological", "replay"] = Field(
        "random",
        description="Hold out random rows, or the newest, or feed in the newest one by one.",
    )
    test_fraction: float = Field(0.1, gt=0, lt=1, description="The share to hold out.")
    split_seed: int = Field(
        0, ge=0, description="The seed of a random split, or of ties in a replay."
    )

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        given = self.model_fields_set
        if self.test is not None and given & {"split", "test_fraction", "split_seed"}:
            raise ValueError(
                "--test is the whole test set; leave out --split, --test-fraction and --split-seed"
            )
        if self.split == "chronological" and "split_seed" in given:
            raise ValueError("--split-seed does not apply to a chronological split")
        if [self.train, self.events, self.test].count("-") > 1:
            raise ValueError("Only one of --train, --events and --test can be standard input")
        return self


class ListCheckOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    hit_threshold: float | None = Field(
        None, description="The lowest rating that is a hit in a list; unset, 4 of 5 or 8 of 10."
    )
    list_users: int | None = Field(
        None, ge=0, description="Measure the lists of at most this many users; 0 skips lists."
    )
    repeat: bool = Field(False, description="Let lists hold what the user has had before.")
