import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["PROVENANCE_LANG"] = "en"  # tests quote the English text, whatever the locale

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=10_000)
settings.load_profile("quick")

SLOW = "tests/cli/", "tests/hosts/", "tests/heavy/", "test_simulated", "test_memory_failure", "past_the_bound_on_memory"


def pytest_collection_modifyitems(items):
    for item in items:
        if any(part in item.nodeid for part in SLOW):
            item.add_marker(pytest.mark.slow)
