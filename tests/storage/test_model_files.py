import json

import numpy as np
import pytest

from app.errors import DamagedModel, Unavailable
from app.storage.model_files import ModelFiles, text_array


@pytest.fixture
def files(tmp_path):
    return ModelFiles(str(tmp_path), "abc")


def read(files, name, checksum):
    with files.open(name, checksum) as arrays:
        return dict(arrays)


def test_plain_numpy_opens_a_model_and_one_long_id_widens_no_other(files, tmp_path):
    ids = ["é" * 128, *map(str, range(1000))]
    files.write("a.npz", {"user_ids": text_array(ids)}, {"id": 3})
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["user_ids"].tobytes().decode().split("\n") == ids
        assert arrays["user_ids"].nbytes < 5000
        metadata = json.loads(arrays["metadata"].tobytes())
    assert metadata == {"id": 3}


def test_a_torn_or_missing_file_is_damaged(files, tmp_path):
    checksum = files.write("a.npz", {"x": np.arange(1000)}, {})
    assert read(files, "a.npz", checksum)["x"].tolist() == list(range(1000))
    (tmp_path / "a.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:-9])
    with pytest.raises(DamagedModel, match="checksum"):
        read(files, "a.npz", checksum)
    with pytest.raises(DamagedModel, match="missing"):
        read(files, "b.npz", checksum)


def test_a_write_that_fails_leaves_no_file(files, tmp_path):
    with pytest.raises(Unavailable):
        files.write("a.npz", {"x": np.arange(9), "ragged": [[1], [1, 2]]}, {})
    assert list(tmp_path.iterdir()) == []


def test_stores_that_share_a_folder_see_only_their_own_files(files, tmp_path):
    other = ModelFiles(str(tmp_path), "xyz")
    other.write(other.name(1, "a"), {}, {})
    files.write(files.name(1, "a"), {}, {})
    assert list(files.listing()) == ["model-abc-000001-a.npz"]
