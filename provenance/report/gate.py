"""The share that was paid again lies between two bounds. A gate passes only if the upper one is within its limit."""

from dataclasses import dataclass

from ..model.change import Doubt, Missing
from ..model.evidence import Known
from ..model.language import msgid, tr
from .account_fields import Account
from .fields import ReportFields, SummaryFields
from .phrases import in_short, joined

_WORTH_SAYING = 2  # points between the bounds
_MISSING: dict[Missing, str] = {
    "request": msgid("Requests that could not be observed: {n:,}."),
    "process": msgid("Processes that were not observed: {n:,}."),
    "connection": msgid("Connections to a model that were not observed: {n:,}."),
    "record": msgid("Records that were lost or could not be read: {n:,}."),
    "unread": msgid("Model requests in a format that is not read: {n:,}."),
}
_DOUBTS: dict[Doubt, str] = {
    "uncounted": msgid("About {tokens} tokens were repeated in requests without cache counts."),
    "unanswered": msgid("About {tokens} tokens were in requests that got no answer and were sent again."),
    "unmatched": msgid(
        "About {tokens} tokens missed the cache in conversations whose earlier requests were not found. "
        "Give each conversation, and each agent in it, an id."
    ),
    "forgotten": msgid("About {tokens} tokens missed the cache after conversations had been forgotten to make room."),
}
_OUTSIDE_THE_ACCOUNT: tuple[Doubt, ...] = ("uncounted", "unanswered")


@dataclass(frozen=True)
class Bounds:
    """Percent of the prompt tokens."""

    lower: float
    upper: float
    why: str  # they differ

    @property
    def are_apart(self) -> bool:
        return self.upper - self.lower >= _WORTH_SAYING


def bounds_of(view: SummaryFields | ReportFields) -> Bounds:
    doubts = view.unjudgedTokens.value
    if not isinstance(view.account, Account):
        return Bounds(0, 100, tr(view.account.note))
    lower, prompt = view.account.paid_again_share(), view.account.promptTokens.value
    if not doubts:
        return Bounds(lower, lower, "")
    all_prompts = prompt + sum(doubts.get(doubt, 0) for doubt in _OUTSIDE_THE_ACCOUNT)
    upper = (lower * prompt + 100 * sum(doubts.values())) / all_prompts
    largest = max(doubts, key=doubts.__getitem__)
    return Bounds(lower, max(lower, min(100, upper)), tr(_DOUBTS[largest], tokens=in_short(doubts[largest])))


def why_unknown(summary: SummaryFields, limit: float) -> str | None:
    """Why more than `limit` percent may have been paid again, though that was not seen."""
    if missing := what_is_missing(summary):
        return missing
    bounds = bounds_of(summary)
    if not isinstance(summary.account, Account):
        return joined(bounds.why, what_is_behind_a_break(summary))
    if bounds.upper > limit:
        return joined(
            tr("It is between {lower:.1f}% and {upper:.1f}%.", lower=bounds.lower, upper=bounds.upper), bounds.why
        )
    return None


def what_is_missing(summary: SummaryFields) -> str | None:
    return joined(*(tr(_MISSING[what], n=count) for what, count in summary.missing.value.items())) or None


def what_is_behind_a_break(view: SummaryFields | ReportFields) -> str:
    """Without usage, the requests still show this much."""
    behind = view.behindBreakTokens
    if not (isinstance(behind, Known) and behind.value):
        return ""
    return tr(
        "About {tokens} repeated tokens come after a change, so no cache can serve them.",
        tokens=in_short(behind.value),
    )
