import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def public_data():
    """Find a public data set in the folder THEORYKIT_DATA, or skip the test."""

    def find(name):
        path = Path(os.environ.get("THEORYKIT_DATA", "data"), name)
        if not path.exists():
            pytest.skip(f"needs {name} in THEORYKIT_DATA")
        return path

    return find
