import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest

from app.engine.jit import for_kernels
from app.storage.shared_arrays import shared_arrays

pytestmark = pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="sharing needs Linux")

HOLD = """
import sys
from app.storage.shared_arrays import shared_arrays
arrays = shared_arrays(open(sys.argv[1], "rb"), sys.argv[2])
print(arrays["x"].sum(), flush=True)
sys.stdin.read()
"""


class Archive:
    def __init__(self, folder, **arrays):
        self.path, self.key = folder / "a.npz", hashlib.sha256(bytes(folder)).hexdigest()
        np.savez(self.path, **arrays)

    def open(self):
        with self.path.open("rb") as file:
            return shared_arrays(file, self.key)

    def holder(self):
        command = [sys.executable, "-c", HOLD, self.path, self.key]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def blocks_of(self, pid):
        """The inodes of its blocks that a process holds."""
        blocks = set()
        for path in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                blocks |= {path.stat().st_ino} if self.key in str(path.readlink()) else set()
        return blocks


def test_arrays_of_any_shape_come_back_as_kernels_take_them_with_no_copy(tmp_path):
    given = {
        "odd": np.arange(3, dtype=np.uint8),
        "table": np.arange(6.0).reshape(2, 3),
        "fortran": np.arange(6.0).reshape(2, 3).T,
        "scalar": np.float32(2),
        "empty": np.zeros((0, 4), np.int32),
    }
    arrays = Archive(tmp_path, **given).open()
    for name, array in given.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)
    assert for_kernels(arrays["table"], np.float64) is arrays["table"]


def test_processes_that_start_together_share_one_block_which_outlives_its_maker(tmp_path):
    archive = Archive(tmp_path, x=np.ones(2_000_000, int))
    with ExitStack() as running:
        holders = [running.enter_context(archive.holder()) for _ in range(3)]
        assert [int(holder.stdout.readline()) for holder in holders] == [2_000_000] * 3
        [block] = set.union(*(archive.blocks_of(holder.pid) for holder in holders))
        for holder in holders[:2]:
            holder.kill()
            holder.wait()
        arrays = archive.open()
    assert archive.blocks_of("self") == {block}
    del arrays
    assert archive.blocks_of("self") == set()


def test_neither_the_file_nor_another_holder_can_change_what_is_held(tmp_path):
    archive = Archive(tmp_path, x=np.arange(9_999))
    held, other = archive.open(), archive.open()
    other["x"][:] = 0
    archive.path.write_bytes(b"torn")
    assert held["x"].tolist() == list(range(9_999))


def test_a_block_that_its_maker_fails_to_fill_is_filled_by_the_one_who_waits():
    from app.storage.shared_memory import shared_block

    def fail(block):
        block.write(b"half of it")
        block.flush()
        waiting.append(pool.submit(shared_block, str(os.getpid()), lambda it: it.write(b"all")))
        assert not wait(waiting, 0.2).done
        raise MemoryError

    waiting = []
    with ThreadPoolExecutor() as pool, pytest.raises(MemoryError):
        shared_block(str(os.getpid()), fail)
    assert waiting[0].result()[:] == b"all"
