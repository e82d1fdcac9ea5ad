"""Each process's heartbeat, and the dashboard's sessions that were ended by signing out."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "processes",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("report", sa.JSON, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
    op.add_column(
        "state", sa.Column("ended_sessions", sa.JSON, nullable=False, server_default="{}")
    )
