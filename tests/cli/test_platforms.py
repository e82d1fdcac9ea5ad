"""Containers, clusters and other people's dotfiles."""

import json
import os
import subprocess
import sys

from app.settings import Settings
from harness.servers import as_csv, matinee, two_camps

UNDER_A_QUOTA = """
import proclimits
proclimits.get_cpu_limit = lambda: 0.5

from app.cli.main import main
try:
    main()
finally:
    import numba, pyarrow, scipy.linalg, threadpoolctl
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    print("threads:", {numba.config.NUMBA_NUM_THREADS, pyarrow.cpu_count(), *pools})
"""


def test_the_address_that_kubernetes_puts_in_the_ports_variable_is_passed_over(monkeypatch):
    monkeypatch.setenv("MATINEE_PORT", "tcp://127.0.0.1:80")
    assert (Settings().port, Settings(port=9000).port) == (8000, 9000)


def test_every_pool_of_threads_keeps_to_a_cpu_quota():
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    command = [sys.executable, "-c", UNDER_A_QUOTA, "train", "--help"]
    assert "threads: {1}" in subprocess.check_output(command, text=True, env=environment)


def test_tensorflow_trains_whatever_the_users_keras_settings(tmp_path, monkeypatch):
    (tmp_path / "keras.json").write_text(json.dumps({"backend": "jax", "floatx": "float16"}))
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    flags = "--trainer=tensorflow", "--epochs=30", "--list-users=0", "--json"
    result = matinee("evaluate", "--train", "-", *flags, input=as_csv(two_camps()), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["rmse"] < 0.7 * report["biases_only"]["rmse"]
