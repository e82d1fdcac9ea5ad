"""One person's export from IMDb, Letterboxd and the like, read for a list and never stored."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from app.files.options import ReadOptions
from app.files.ratings import stage_ratings
from app.files.rows import Source
from app.records import Movie, winners
from app.rules import Scale
from app.services.title_matching import TitleMatcher


class OwnRatings(NamedTuple):
    ratings: dict[str, float]  # by the catalogue's id, on the scale asked for; the newest first
    unmatched: list[str]  # titles with their years


def read_own_ratings(path: Path, movies: Iterable[Movie], scale: Scale) -> OwnRatings:
    """A rating that is blank or 0 is none. Raises InvalidFile or TooLarge."""
    matcher = TitleMatcher(movies)
    options = ReadOptions(user="me", unrated="0", skip_invalid=True)
    with stage_ratings(Source(path, identify=matcher.identify), options, Scale(0, 100)) as staged:
        rows = staged.in_file_order()
    rows = rows[winners(rows.pairs(), rows.times, now=0)]
    rows = rows[(-rows.times).argsort(kind="stable")]
    # IMDb and Trakt are out of ten, even for someone who has rated nothing above five.
    is_out_of_ten = staged.reading.columns.get("movie", "").lower().endswith(("const", "imdb"))
    top = next(top for top in (5, 10, 100) if top >= max(staged.highest, 10 * is_out_of_ten))
    ids = [staged.movie_ids[key] for key in rows.movie_keys]
    ratings = dict(zip(ids, Scale(0, top).converted(rows.values, scale).tolist(), strict=True))
    return OwnRatings(
        {movie_id: rating for movie_id, rating in ratings.items() if movie_id in matcher.matched},
        matcher.unmatched_among(ids),
    )
