"""A clock that cannot jump, seeding in place of checksums, and more reasons to retrain."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    columns: list[sa.Column[Any]] = [
        sa.Column("movie_changes", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("retrain_wanted", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("inquiries", sa.JSON, nullable=False, server_default="{}"),
        sa.Column("seeded_to", sa.BigInteger, server_default="0"),
        sa.Column("tick_clock", sa.Double, nullable=False, server_default="0"),
        sa.Column("tick_at", sa.Double, nullable=False, server_default="0"),
    ]
    for column in columns:
        op.add_column("state", column)
    op.drop_table("loaded_files")
    # The clock goes on from the latest time that was stored, so the models keep their order of
    # use. No process runs during an upgrade, so nothing is held.
    op.execute(
        "UPDATE state SET imports = '{}', tick_clock = (SELECT max(at) FROM"
        " (SELECT attempt_at AS at FROM state UNION SELECT used_at FROM models) AS times)"
    )
    op.execute("UPDATE jobs SET lease_until = NULL")
