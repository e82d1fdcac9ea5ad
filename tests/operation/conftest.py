import os
import subprocess

import pytest


@pytest.fixture
def small_disk(settings):
    folder = settings.data_dir
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if os.name != "posix" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted without root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
