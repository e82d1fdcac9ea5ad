"""The tables. A change here needs a migration, and `REVISION` moved on to it."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

REVISION = "0010"

# In SQLite, a primary key declared INTEGER is the 64-bit row id itself, with no second index.
_RowId = BigInteger().with_variant(Integer(), "sqlite")
_Id = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

# One row, whose lock puts all writes in order. `State` explains the columns.
state = Table(
    "state",
    metadata,
    Column("store_id", Text, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("writers", JSON, nullable=False, server_default="{}"),
    Column("erased_version", BigInteger, nullable=False, server_default="0"),
    Column("erased_position", BigInteger, nullable=False, server_default="0"),
    Column("erased_at", Double),
    Column("ratings", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False, server_default="0"),
    Column("position", BigInteger, nullable=False),
    Column("pruned_position", BigInteger, nullable=False),
    Column("last_user_key", Integer, nullable=False),
    Column("last_movie_key", Integer, nullable=False),
    Column("movies_version", BigInteger, nullable=False),
    Column("min_rating", Double, nullable=False),
    Column("max_rating", Double, nullable=False),
    Column("max_is_set", Boolean, nullable=False),
    Column("active_model", Integer),
    Column("retrain_paused", Boolean, nullable=False),
    Column("retrain_settings", JSON(none_as_null=True)),
    Column("attempt_position", BigInteger, nullable=False),
    Column("attempt_at", Double, nullable=False),
    Column("imports", JSON, nullable=False),
    Column("movie_changes", BigInteger, nullable=False, server_default="0"),
    Column("retrain_wanted", Boolean, nullable=False, server_default=false()),
    Column("inquiries", JSON, nullable=False, server_default="{}"),
    Column("ended_sessions", JSON, nullable=False, server_default="{}"),
    Column("seeded_to", BigInteger, server_default="0"),
    Column("tick_clock", Double, nullable=False, server_default="0"),
    Column("tick_at", Double, nullable=False, server_default="0"),
    Column("list_secret", Text, nullable=False, server_default=""),
    Column("experiments_version", BigInteger, nullable=False, server_default="0"),
    Column("former_version", BigInteger, nullable=False, server_default="0"),
)

users = Table(
    "users",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("id", _Id, nullable=False, unique=True),
)

movies = Table(
    "movies",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("canonical_id", _Id, nullable=False, unique=True),
    Column("id", Text, nullable=False),
    Column("title", Text),
    Column("genres", Text, nullable=False),  # a JSON list
    Column("year", Integer),
    Column("hidden", Boolean, nullable=False),
    Column("version", BigInteger, nullable=False, index=True),
    Column("titled_as", Text),  # the id as it was spelt when the title was given, if not as `id`
    Column("attributes", Text, nullable=False, server_default="{}"),  # a JSON object
)

former_attributes = Table(
    "former_attributes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
)

# For processes that follow along, and for models that still hold the key.
deleted_movies = Table(
    "deleted_movies",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False, index=True),
)

# `pair` is user key × 2³² + movie key. With this as its only index, a sorted import only appends.
ratings = Table(
    "ratings",
    metadata,
    Column("pair", _RowId, primary_key=True, autoincrement=False),
    Column("rating", Double, nullable=False),
    Column("timestamp", BigInteger, nullable=False),
)

# `series` is user key × 2³² + movie key × 16 + kind. Here too the key is the only index.
events = Table(
    "events",
    metadata,
    Column("series", BigInteger, primary_key=True),
    Column("timestamp", BigInteger, primary_key=True),
    Column("count", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# What each transaction did to `ratings` and `events`, packed, for processes that follow along.
changes = Table(
    "changes",
    metadata,
    Column("position", _RowId, primary_key=True, autoincrement=False),
    Column("packed", LargeBinary, nullable=False),
)

# The last heartbeat of each API process and worker.
processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("report", JSON, nullable=False),
    Column("seen_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("status", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False, server_default="retrain"),
    Column("automatic", Boolean, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("stage", Text),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease", Text),
    Column("lease_until", Double),
    Column("model", Integer),
    Column("error", Text),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    sqlite_autoincrement=True,
)

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # that of its job
    Column("status", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("checksum", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("report", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("used_at", Double, nullable=False),
)

# How many lists were shown, and how many led to each thing. `results.py` explains these four.
list_counts = Table(
    "list_counts",
    metadata,
    Column("day", Integer, primary_key=True),
    Column("placement", Text, primary_key=True),
    Column("model", Integer, primary_key=True),
    Column("experiment", BigInteger, primary_key=True),
    Column("variant", Integer, primary_key=True),
    Column("measure", Integer, primary_key=True),
    Column("count", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The movies in those lists, as a compressed bit set of their keys.
list_movies = Table(
    "list_movies",
    metadata,
    Column("day", Integer, primary_key=True),
    Column("placement", Text, primary_key=True),
    Column("model", Integer, primary_key=True),
    Column("bits", LargeBinary, nullable=False),
)

# What each list has been credited with, so that it is never credited twice.
list_outcomes = Table(
    "list_outcomes",
    metadata,
    Column("key", _RowId, primary_key=True, autoincrement=False),
)

live_errors = Table(
    "live_errors",
    metadata,
    Column("day", Integer, primary_key=True),
    Column("model", Integer, primary_key=True),
    Column("ratings", BigInteger, nullable=False),
    Column("squared_error", Double, nullable=False),
    Column("promised_rmse", Double),
)

experiments = Table(
    "experiments",
    metadata,
    Column("key", _RowId, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("placement", Text, nullable=False),
    Column("goal", Text, nullable=False),
    Column("variants", JSON, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("stopped_at", BigInteger),
    Column("users", Integer, nullable=False),
)

exposures = Table(
    "exposures",
    metadata,
    Column("experiment", BigInteger, primary_key=True),
    Column("user_id", _Id, primary_key=True),
    Column("variant", Integer, nullable=False),
    Column("shown_at", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The version at which a user was last erased, for each of a few buckets of ids.
erasures = Table(
    "erasures",
    metadata,
    Column("bucket", Integer, primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False),
)
