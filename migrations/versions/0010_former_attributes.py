"""The attributes that movies have lost."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "former_attributes",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
    )
    op.add_column(
        "state", sa.Column("former_version", sa.BigInteger, nullable=False, server_default="0")
    )
