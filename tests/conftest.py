import os

from hypothesis import HealthCheck, settings

os.environ["PROVENANCE_LANG"] = "en"  # tests quote the English text, whatever the locale

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=10_000)
settings.load_profile("quick")
