"""`--fail-over PERCENT`, which makes `explain` and `run` a gate in CI."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import TYPE_CHECKING

from ..model.language import tr
from . import say

if TYPE_CHECKING:  # `--help` loads this module, and should not wait for pydantic
    from ..report.schema import Summary

FAILED = 3  # apart from 1, which says that the input was bad, and 2, which says that the arguments were


def add_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--fail-over",
        type=_percent,
        metavar="PERCENT",
        help=f"exit with status {FAILED} if more than this share of the prompt tokens was paid twice",
    )


def status(summary: "Summary", limit: float | None) -> int:
    """0, or `FAILED` with the reason on standard error."""
    if limit is None:
        return 0
    from ..report.gate import bounds_of, why_unknown

    share = bounds_of(summary).lower
    if share > limit:
        reason = tr(
            "{share}% of the prompt tokens were paid twice, and --fail-over allows {limit:g}%.",
            share=_just_over(share, limit),
            limit=limit,
        )
    elif unknown := why_unknown(summary, limit):
        reason = tr("--fail-over cannot tell what was paid twice. {why}", why=unknown)
    else:
        return 0
    say(f"provenance: {reason}")
    return FAILED


def _just_over(share: float, limit: float) -> str:
    """With as many decimals as it takes not to look like the limit."""
    decimals = next((count for count in range(1, 9) if round(share, count) > limit), 9)
    return f"{share:.{decimals}f}"


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = -1
    if not 0 <= percent <= 100:
        raise ArgumentTypeError("give a number from 0 to 100, such as 5 or 2.5")
    return percent
