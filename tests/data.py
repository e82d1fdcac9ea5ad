import pytest

from harness.datasets import SHARED

needs_shared_data = pytest.mark.skipif(
    not SHARED.is_dir(), reason="PUBLIC_DATA does not name a folder of the public data sets"
)
