"""What a variant of an experiment may change about a list."""

from typing import Literal

from pydantic import BaseModel, Field


class VariantOptions(BaseModel, extra="forbid", strict=True):
    baseline: bool = Field(False, description="The impersonal list: what is liked now.")
    sort: Literal["score", "rating"] = "score"
    diversity: float = Field(0, ge=0, le=1)
    repeat: bool = False
