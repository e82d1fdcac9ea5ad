"""The settings of a running service: flags, or `MATINEE_*` environment variables."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MAX_SCALE = 1e6


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MATINEE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(
        Path("matinee-data"), description="The folder for the SQLite database and the models."
    )
    database_url: SecretStr | None = Field(
        None, description="Use postgresql://user:password@host/name in place of SQLite."
    )
    model_store: str | None = Field(
        None, description="Keep models in this folder or s3://bucket/prefix."
    )
    min_rating: float | None = Field(
        None, ge=-MAX_SCALE, le=MAX_SCALE, description="The lowest rating allowed."
    )
    max_rating: float | None = Field(
        None, ge=-MAX_SCALE, le=MAX_SCALE, description="The highest rating allowed."
    )

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=1, le=65_535, description="The port to listen on.")
    workers: int = Field(1, ge=1, le=256, description="How many API processes to run.")
    root_path: str = Field(
        "", pattern=r"^(/[\w.~-]+)*$", description="The path prefix that a proxy strips."
    )
    api_key: SecretStr | None = Field(None, description="The admin key, or two with a comma.")
    app_key: SecretStr | None = Field(None, description="The application key, or two.")

    auto_retrain: bool = Field(True, description="Retrain when ratings or events have changed.")
    retrain_changes: int | None = Field(
        None, ge=1, description="Retrain after this many changes, in place of 5% of the store."
    )
    retrain_seconds: float = Field(
        3600, gt=0, description="Retrain after this long, if anything has changed."
    )
    keep_models: int = Field(5, ge=1, description="How many to keep beside the active one.")
    keep_days: float = Field(30, gt=0, description="How long to keep a model that is not active.")
    lease_seconds: float = Field(
        15, ge=1, description="How long a worker may be silent before its job is taken over."
    )

    stall_seconds: float = Field(
        30, gt=0, description="How long an upload or an export may stand still before it is ended."
    )

    log_format: Literal["text", "json"] | None = Field(
        None, description="Unset, it is text on a terminal and JSON elsewhere."
    )
    access_log: bool = Field(False, description="Log every request, not only those that fail.")

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: object) -> object:
        """For a Service named `matinee`, Kubernetes sets MATINEE_PORT to that Service's address."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("api_key", "app_key")
    @classmethod
    def _one_or_two_keys(cls, keys: SecretStr | None) -> SecretStr | None:
        values = split_keys(keys)
        if keys is not None and (len(values) > 2 or not all(values)):
            raise ValueError("give one key, or two with a comma between them")
        return keys

    @model_validator(mode="after")
    def _keys_keep_their_roles(self) -> Self:
        if self.app_key and not self.api_key:
            raise ValueError("MATINEE_APP_KEY needs an admin key beside it: set MATINEE_API_KEY")
        if set(split_keys(self.app_key)) & set(split_keys(self.api_key)):
            raise ValueError("MATINEE_APP_KEY must differ from MATINEE_API_KEY")
        return self

    def nothing_stored(self, things: str) -> str:
        """A sentence that says where they were looked for, since it is often the wrong place."""
        if self.database_url:
            return f"There are no {things} in the database."
        demo = self.data_dir / "demo"
        hint = f" The demo's are under --data-dir {demo}." if demo.is_dir() else ""
        return f"There are no {things} in {self.data_dir}.{hint}"


def split_keys(keys: SecretStr | None) -> list[str]:
    return [key.strip() for key in keys.get_secret_value().split(",")] if keys else []
