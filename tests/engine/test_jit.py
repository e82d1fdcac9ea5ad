import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import app

# One kernel that calls another, which is in a different file.
CALLEE = "from app.engine.jit import kernel\n@kernel\ndef inner():\n    return {}\n"
CALLER = (
    "from app.engine.jit import kernel\nfrom app.engine.callee import inner\n"
    "@kernel\ndef outer():\n    return inner()\n"
)
SCRIPT = "from app.engine.caller import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def engine(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(app.__file__).parent, tmp_path / "app", ignore=ignored)
    (tmp_path / "app/engine/callee.py").write_text(CALLEE.format(1))
    (tmp_path / "app/engine/caller.py").write_text(CALLER)
    return tmp_path / "app/engine"


def result_and_cache_hits(engine, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", SCRIPT]
    return subprocess.check_output(command, cwd=engine.parents[1], env=environment).split()


def test_the_cache_is_used_until_any_file_of_the_engine_changes(engine):
    assert result_and_cache_hits(engine) == [b"1", b"0"]
    assert result_and_cache_hits(engine) == [b"1", b"1"]
    (engine / "callee.py").write_text(CALLEE.format(2))
    assert result_and_cache_hits(engine) == [b"2", b"0"]


def test_kernels_run_with_nowhere_to_keep_a_cache(engine):
    blocker = engine / "__pycache__"
    blocker.touch()  # a file where a folder is needed stops even root
    nowhere = {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}
    assert result_and_cache_hits(engine, **nowhere) == [b"1", b"0"]
