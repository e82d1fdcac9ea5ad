import os

import pytest

from harness.datasets import SHARED

# Once PUBLIC_DATA is set, as in CI, these tests fail on missing data rather than skip.
needs_shared_data = pytest.mark.skipif(
    "PUBLIC_DATA" not in os.environ and not SHARED.is_dir(),
    reason="PUBLIC_DATA does not name a folder of the public data sets",
)
