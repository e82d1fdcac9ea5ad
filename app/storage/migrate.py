"""Bringing a database up to the schema of this release."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from app.errors import Conflict
from app.storage.schema import REVISION, metadata

if TYPE_CHECKING:
    from alembic.config import Config

# Not Alembic's usual name, which the user's own application may have taken.
VERSION_TABLE = "matinee_version"


def is_current(connection: Connection) -> bool:
    return _revision(connection) == REVISION


def is_whole(connection: Connection) -> bool:
    """Whether no restore is under way: pg_restore adds the keys only after all of the rows."""
    found = inspect(connection).get_multi_pk_constraint()
    keyed = {table for (_, table), key in found.items() if key["constrained_columns"]}
    wanted = {name for name, table in metadata.tables.items() if table.primary_key}
    return keyed >= wanted and is_current(connection)


def migrate(connection: Connection) -> None:
    from alembic import command  # slow to import, and most starts do not need it

    revision = _revision(connection)
    taken = sorted(set(metadata.tables) & set(inspect(connection).get_table_names()))
    if revision is None and taken:
        raise Conflict(
            f"The database already has a table named {taken[0]} that is not Matinee's."
            " Give Matinee a database of its own."
        )
    if revision is not None and revision > REVISION:
        raise Conflict("The database was written by a newer Matinee. Upgrade this one.")
    command.upgrade(alembic_config(connection), "head")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    here = Path(__file__).parent
    in_wheel, in_checkout = here / "migrations", here.parents[1] / "migrations"
    folder = in_wheel if in_wheel.is_dir() else in_checkout
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision
