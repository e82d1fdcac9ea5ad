"""What is needed to notice a restore, and to purge erased users."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("state", sa.Column("writers", sa.JSON, nullable=False, server_default="{}"))
    for name in "erased_version", "erased_position":
        op.add_column("state", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("state", sa.Column("erased_at", sa.Double))
    op.add_column("jobs", sa.Column("kind", sa.Text, nullable=False, server_default="retrain"))
    # A key with no user is one who was erased at some time, so any model may hold them.
    op.execute(
        "UPDATE state SET erased_position = position, erased_at = tick_clock"
        " WHERE last_user_key >= (SELECT count(*) FROM users)"
    )
