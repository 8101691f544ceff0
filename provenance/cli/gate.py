"""`--fail-over PERCENT`, which makes `explain` and `run` a gate in CI."""

from typing import TYPE_CHECKING

from ..model.language import tr
from . import say

if TYPE_CHECKING:  # `run` loads this module before it starts the program, which should not wait for pydantic
    from ..report.schema import Summary

FAILED = 3  # apart from 1, which says that the input was bad, and 2, which says that the arguments were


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
    say(f"\nprovenance: {reason}")
    return FAILED


def _just_over(share: float, limit: float) -> str:
    """With as many decimals as it takes not to look like the limit."""
    decimals = next((count for count in range(1, 9) if round(share, count) > limit), 9)
    return f"{share:.{decimals}f}"
