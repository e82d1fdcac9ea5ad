"""The data that the benchmarks and tests run on: public sets, and generated ones of any size."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from app.engine.data.catalogue import Catalogue
from app.records import Feedback, Kind, Movie, Ratings, pack_pairs, unpack_pairs

# The public sets are kept beside the project, and not in it.
SHARED = Path(os.environ.get("PUBLIC_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
MOVIELENS, TWEETINGS, LESSON = "movielens-small", "movietweetings-100k", "funksvd-lesson"
RETAIL, BEAUTY = "online-retail", "amazon-beauty"


def real(name):
    """A public set in file order, with its numeric ids as keys."""
    if name == MOVIELENS:
        return _ratings(pd.read_csv(SHARED / name / "ratings_small.csv"))
    if name == TWEETINGS:
        path = SHARED / name / "ratings.dat"
        return _ratings(pd.read_csv(path, sep=":", header=None, usecols=[0, 2, 4, 6]))
    files = [SHARED / name / "train_data.csv", SHARED / name / "validation_data.csv"]
    return _ratings(pd.concat(pd.read_csv(path, usecols=[1, 2, 3, 4]) for path in files))


def with_catalogue(name):
    """A public set's feedback in file order, and its movies, with keys from 0 as in a store."""
    if name in (RETAIL, BEAUTY):
        table = pd.read_csv(SHARED / name / "events.csv.gz", dtype={"item": str})
        table, kind = table.assign(type=1), Kind.PURCHASE  # an event's value is its count
    else:
        table, kind = frame(real(name)), Kind.RATING
    users, movies, values, times = (table[column] for column in table)
    movie_keys, movie_ids = pd.factorize(movies)
    columns = pd.DataFrame(dict(enumerate([pd.factorize(users)[0], movie_keys, values, times])))
    feedback = Feedback(*_ratings(columns).columns(), np.full(len(table), kind, np.uint8))
    details = _details(name)
    entries = (Movie(key, str(id_), *details.get(id_, ())) for key, id_ in enumerate(movie_ids))
    return feedback, Catalogue.of(entries)


def described(catalogue):
    """MovieLens's catalogue with the attributes of `details.csv.gz`, and the key of each row."""
    table = pd.read_csv(SHARED / MOVIELENS / "details.csv.gz", dtype={"movieId": str})
    table["cast"] = table["cast"].str.split("|").map(tuple, na_action="ignore")
    keys = catalogue.keys_of(table["movieId"].tolist())
    rows = table[["cast", "description", "director", "runtime"]].to_dict("records")
    entries = (
        catalogue[key]._replace(attributes={k: v for k, v in row.items() if v == v})
        for key, row in zip(keys.tolist(), rows, strict=True)
        if key >= 0
    )
    return catalogue.with_movies(entries), keys


def fixed_split(name, fraction=None):
    """The training and test rows on which figures are reported. Nothing is tuned on these."""
    ratings = real(name)
    if name == LESSON:
        return ratings[:8000], ratings[8000:]
    fraction = fraction or {MOVIELENS: 0.05, TWEETINGS: 0.1}[name]
    is_test = np.random.default_rng(0).random(len(ratings)) < fraction
    return ratings[~is_test], ratings[is_test]


def generated(count, users, movies, seed=0):
    """Half-star ratings in time order, from planted tastes, with a long tail on both sides."""
    random = np.random.default_rng(seed)
    activity = np.cumsum(np.minimum(random.lognormal(0, 1.1, users), 60))
    popularity = np.cumsum(random.permutation((np.arange(movies) + movies / 400) ** -1.1))
    pairs = np.empty(0, np.int64)
    while len(pairs) < count:
        draws = min(int((count - len(pairs)) * 1.2) + 1000, 30_000_000)
        user_keys = np.repeat(np.arange(users), random.multinomial(draws, _shares(activity)))
        movie_keys = np.searchsorted(popularity, random.random(draws) * popularity[-1])
        pairs = np.sort(np.concatenate([pairs, pack_pairs(user_keys, movie_keys)]))
        pairs = pairs[np.diff(pairs, append=-1) != 0]
    random.shuffle(pairs)
    user_keys, movie_keys = unpack_pairs(pairs[:count])
    values = random.standard_normal(count, np.float32) * 0.7 + 3.5
    values += random.normal(0, 0.4, users).astype(np.float32)[user_keys]
    values += random.normal(0, 0.4, movies).astype(np.float32)[movie_keys]
    for strength in 0.35 / np.sqrt(np.arange(1, 9)):
        taste = random.normal(0, strength, users).astype(np.float32)
        values += taste[user_keys] * random.standard_normal(movies, np.float32)[movie_keys]
    times = np.linspace(1.4e9, 1.7e9, count).astype(np.uint32)
    return Ratings(user_keys, movie_keys, np.clip(np.round(values * 2) / 2, 0.5, 5), times)


def frame(ratings):
    return pd.DataFrame(
        dict(zip(["user", "movie", "rating", "timestamp"], ratings.columns(), strict=True))
    )


def _details(name):
    """By id: the title, and the genres and year where the set has them."""
    if name == BEAUTY:
        return {}
    if name == RETAIL:
        items = pd.read_csv(SHARED / name / "items.csv", dtype=str)
        return {item.item: (item.title,) for item in items.itertuples()}
    if name == MOVIELENS:
        table = pd.read_csv(SHARED / name / "movies.csv")
    else:
        table = pd.read_csv(SHARED / name / "movies.dat", sep="::", header=None, engine="python")
    ids, titles, genres = (table.iloc[:, column] for column in range(3))
    years = titles.str.extract(r"\((\d{4})\)\s*$")[0].fillna("0").astype(int)
    genres = genres.fillna("").replace("(no genres listed)", "")
    return {
        id_: (title, tuple(filter(None, names.split("|"))), year or None)
        for id_, title, names, year in zip(ids, titles, genres, years, strict=True)
    }


def _shares(cumulative):
    return np.diff(cumulative, prepend=0) / cumulative[-1]


def _ratings(table):
    types = [np.int32, np.int32, np.float32, np.uint32]
    return Ratings(*(table.iloc[:, i].to_numpy(kind) for i, kind in enumerate(types)))
