"""Feeds damaged files to the readers, which must succeed or raise a MatineeError.

    python -m tests.fuzz.files [SECONDS] [SEED]

Each new kind of failure is printed, with the path of a file that shows it.
"""

import gzip
import io
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import pyarrow as pa

from app import rules
from app.errors import MatineeError
from app.files import text, writing
from app.files.events import stage_events
from app.files.movies import read_movies
from app.files.options import EventOptions, ReadOptions
from app.records import TYPE_OF_KIND
from tests.files import samples, test_delimited, test_events, test_formats, test_movies, test_times
from tests.files.test_examples import EXAMPLES
from tests.files.test_writing import AWKWARD, written

PIECES = [
    *(piece.encode() for piece in [*AWKWARD, *test_times.EVENINGS, *',;|\t\r\n"{}[]:\0\x1f é٣²']),
    *[b"::", b"\xff\xfe", b"\x81", b"1e999", b"NaN", b"true", b"\\ud800", b"9" * 30, b"[" * 2000],
    *[b"rating", b"year", b"hidden", b"genres", b"date", b"01/02/2021", b"1e-400", b"[1]", b"-0"],
]
OPTIONS = {
    "columns": [
        "user,movie,rating",
        "movie=2",
        "title=1,movie=2",
        "timestamp=",
        "year=3",
        "=",
        "-",
        "skip=1",
        "movie,a:json,b:list",
    ],
    "date_order": ["day-first", "month-first"],
    "time_unit": ["seconds", "milliseconds", "days"],
    "encoding": ["utf-16", "utf-32", "latin-1", "shift_jis", "utf-7", "idna", "unicode_escape"],
    "separator": ["tab", ":", "::", "]", "\\", "^", "-", "x"],
    "user": ["me"],
    "wide": ["users", "movies"],
    "scale": ["0-5", "-10-10"],
    "unrated": ["0", "blank", "4"],
    "part": ["Data", "data.txt"],
}
COLUMNS = [
    *map(pa.array, [[1, None], [-1.5, float("inf")], ["a", ""], [True, None], [None, None]]),
    *map(pa.array, [[b"\xff", b"1"], [["a", None], None], [[1], []], [{"a": 1}, None]]),
    *(
        pa.array([2**62, -(2**62)]).cast(kind)
        for kind in (pa.timestamp("ms"), pa.timestamp("ns", "UTC"), pa.duration("s"))
    ),
    pa.array([2**31 - 1, 0], pa.date32()),
    pa.array([2**64 - 1, 0], pa.uint64()),
    pa.array([1, 2.5], pa.float16()),
]


def seeds():
    catalogue = [(word, word, (word, "Drama"), 1999, True) for word in AWKWARD[:6]]
    files = [
        *test_delimited.SAME.values(),
        *test_formats.SAME.values(),
        *test_movies.SAME.values(),
        *[test_events.SHOP, "user,item,type,count\n1,2,play,3\n"] * 3,
        test_times.dated(*test_times.EVENINGS),
        *(written(catalogue, writing.MOVIES, form) for form in ("csv", "jsonl", "parquet") * 3),
    ]
    files += [path.read_bytes() for path in sorted(EXAMPLES.glob("[!.]*"))]
    return [file.encode() if isinstance(file, str) else file for file in files]


def damaged(content, chance):
    if content.startswith(b"PK") and chance.random() < 0.8:  # get past the checksums
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        name = chance.choice([name for name in files if "sheets/" in name] * 5 + list(files))
        return samples.zipped(files | {name: damaged(files[name], chance)})
    data = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        at = chance.randrange(len(data) + 1)
        match chance.randrange(5):
            case 0:
                data[at : at + 1] = chance.randbytes(1)
            case 1:
                del data[at : at + chance.choice([1, 3, 20, 10_000])]
            case 2:
                data[at:at] = data[chance.randrange(at + 1) : at]
            case _:
                data[at : at + chance.randrange(4)] = chance.choice(PIECES)
    return gzip.compress(data) if chance.random() < 0.02 else bytes(data)


def oddly_typed(chance):
    names = ["user", "movie", "rating", "timestamp", "title", "genres", "year", "hidden"]
    names += ["type", "count", "other"]
    plain = dict.fromkeys(names, pa.array([1, 0]))
    return samples.parquet(**plain | {n: chance.choice(COLUMNS) for n in chance.sample(names, 2)})


def check_ratings(path, options):
    rows, reading = samples.load_ratings(path, rules.Scale(0, 10), **options)
    for user, movie, rating, when in rows:
        assert all(0 < len(name.encode().decode()) <= rules.MAX_ID_LENGTH for name in (user, movie))
        assert 0 <= rating <= 10
        assert -1 <= when <= time.time() + rules.MAX_SECONDS_AHEAD
    return reading


def check_events(path, options):
    with stage_events(path, EventOptions(type="view", types="0=,1=like", **options)) as staged:
        events = staged.in_file_order()
    assert ((events.values >= 1) & (events.values <= rules.MAX_COUNT)).all()
    assert set(events.kinds.tolist()) <= set(TYPE_OF_KIND)
    return staged.reading


def check_movies(path, options):
    file = read_movies(path, ReadOptions(**options))
    for movie in file.movies:
        assert movie.id
        assert not rules.attributes_refusal(movie.attributes)
        assert b"\0" not in "".join([movie.id, movie.title or "", *movie.genres]).encode()
    return file.reading


def main(seconds=60.0, seed=0):
    warnings.simplefilter("error")
    chance, files, outcomes = random.Random(seed), seeds(), Counter()
    folder, end = Path(tempfile.mkdtemp(prefix="fuzz-")), time.monotonic() + seconds
    path = folder / "last"
    while time.monotonic() < end:
        odd = chance.random() < 0.05
        path.write_bytes(oddly_typed(chance) if odd else damaged(chance.choice(files), chance))
        options = {name: chance.choice(v) for name, v in OPTIONS.items() if chance.random() < 0.07}
        options["skip_invalid"] = chance.random() < 0.5
        text.BLOCK = chance.choice([30, 2**20, 2**20])
        for check in (check_ratings, check_events, check_movies):
            try:
                try:
                    reading = check(path, options)
                    words, outcome = reading.model_dump_json() + "".join(reading.describe()), "read"
                except MatineeError as error:
                    words, outcome = str(error), "refused"
                words.encode()
            except Exception as error:
                ours = [f for f in traceback.extract_tb(error.__traceback__) if "site-" not in f[0]]
                outcome = f"{type(error).__name__} in {ours[-1].name}"
                if outcome not in outcomes:
                    (kept := folder / str(len(outcomes))).write_bytes(path.read_bytes())
                    print(
                        kept, check.__name__, options, outcome, ours[-1].lineno, f"{error!r:.200}"
                    )
            outcomes[outcome] += 1
    print(dict(outcomes))
    return bool(outcomes.keys() - {"read", "refused"})


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
