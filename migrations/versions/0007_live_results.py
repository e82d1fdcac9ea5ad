"""Daily sums of lists and of errors, and experiments."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    user_id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.add_column("state", sa.Column("list_secret", sa.Text, nullable=False, server_default=""))
    op.add_column(
        "state", sa.Column("experiments_version", sa.BigInteger, nullable=False, server_default="0")
    )
    op.execute(f"UPDATE state SET list_secret = '{secrets.token_hex(16)}'")
    op.create_table(
        "list_counts",
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("placement", sa.Text, primary_key=True),
        sa.Column("model", sa.Integer, primary_key=True),
        sa.Column("experiment", sa.BigInteger, primary_key=True),
        sa.Column("variant", sa.Integer, primary_key=True),
        sa.Column("measure", sa.Integer, primary_key=True),
        sa.Column("count", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "list_movies",
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("placement", sa.Text, primary_key=True),
        sa.Column("model", sa.Integer, primary_key=True),
        sa.Column("bits", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "list_outcomes",
        sa.Column("key", row_id, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "live_errors",
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("model", sa.Integer, primary_key=True),
        sa.Column("ratings", sa.BigInteger, nullable=False),
        sa.Column("squared_error", sa.Double, nullable=False),
        sa.Column("promised_rmse", sa.Double),
    )
    op.create_table(
        "experiments",
        sa.Column("key", row_id, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("placement", sa.Text, nullable=False),
        sa.Column("goal", sa.Text, nullable=False),
        sa.Column("variants", sa.JSON, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("stopped_at", sa.BigInteger),
        sa.Column("users", sa.Integer, nullable=False),
    )
    op.create_table(
        "exposures",
        sa.Column("experiment", sa.BigInteger, primary_key=True),
        sa.Column("user_id", user_id, primary_key=True),
        sa.Column("variant", sa.Integer, nullable=False),
        sa.Column("shown_at", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erasures",
        sa.Column("bucket", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.BigInteger, nullable=False),
    )
