import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["PROVENANCE_LANG"] = "en"  # tests quote the English text, whatever the locale

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=10_000)
settings.load_profile("quick")

SLOW_FOLDERS = "tests/cli/", "tests/hosts/", "tests/heavy/"  # their tests start programs, or load whole frameworks
SLOW_TESTS = (
    # These play the simulator for many users, or for every provider.
    "test_simulated",
    "test_following_the_advice",
    "test_many_users_with_one_habit",
    "test_interleaved_users",
    "test_200_users",
    "report/test_sender",
    # These go up to a limit of size.
    "test_memory_failure",
    "past_the_bound_on_memory",
    "refused_with_its_reason[shared-",
    "test_a_50_mb_message",
)


def pytest_ignore_collect(collection_path, config):
    """Merely to import the slow folders takes a third of the time that the other tests do."""
    if config.getoption("markexpr") == "not slow" and f"{collection_path.as_posix()}/".endswith(SLOW_FOLDERS):
        return True
    return None


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW_FOLDERS) or any(part in item.nodeid for part in SLOW_TESTS):
            item.add_marker(pytest.mark.slow)
