"""A few ratings and movies, and the means to save them in each format."""

import io
import zipfile
from typing import NamedTuple

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from app.files.options import ReadOptions
from app.files.ratings import stage_ratings
from app.files.reading import Reading

RATINGS_CSV = """\
user,movie,rating,timestamp
7,110,3.5,1600000000
7,250,4,1600000090
12,110,1,1600086400
"""
RATINGS = [
    ("7", "110", 3.5, 1_600_000_000),
    ("7", "250", 4.0, 1_600_000_090),
    ("12", "110", 1.0, 1_600_086_400),
]
MOVIES_CSV = """\
movieId,title,genres
110,"Crème, Brûlée (1987)",Comedy|Romance
250,Harbour Lights: The Return (2015),Drama
300,Untitled,(no genres listed)
"""
MOVIES = [
    ("110", "Crème, Brûlée (1987)", ("Comedy", "Romance"), 1987, False),
    ("250", "Harbour Lights: The Return (2015)", ("Drama",), 2015, False),
    ("300", "Untitled", (), None, False),
]


class Loaded(NamedTuple):
    rows: list
    reading: Reading

    @property
    def notes(self):
        return " ".join(self.reading.notes)


def load_ratings(path, stored=None, **options):
    with stage_ratings(path, ReadOptions(**options), stored) as staged:
        columns = (column.tolist() for column in staged.in_file_order().columns()[:4])
        rows = [
            (staged.user_ids[user], staged.movie_ids[movie], value, time)
            for user, movie, value, time in zip(*columns, strict=True)
        ]
        return Loaded(rows, staged.reading)


def details(file):
    return [tuple(movie)[1:6] for movie in file.movies]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def workbook(**sheets):
    """Each sheet is a list of rows, or a dict of cells."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(content, dict):
            for cell, value in content.items():
                sheet[cell] = value
        else:
            for row in content:
                sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
