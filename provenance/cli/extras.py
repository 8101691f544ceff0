"""How to add a missing extra."""

_USUAL = ("html", "logs", "prices")


def how_to_install(extra: str) -> str:
    """It names the usual extras too, since `uv tool install` removes those that it is not given."""
    extras = ",".join(sorted({extra, *_USUAL}))
    return (
        f'In the project\'s folder, run `uv tool install ".[{extras}]"`, or the same with `pip install` if you use pip.'
    )
