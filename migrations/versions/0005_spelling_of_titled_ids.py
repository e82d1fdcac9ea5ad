"""The spelling of the id under which a movie got its title."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("movies", sa.Column("titled_as", sa.Text))
