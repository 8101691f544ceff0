"""When a summary cannot show that little was paid again. A gate must then fail, and no headline may be an all-clear."""

from ..model.change import Missing
from .account_fields import Account
from .fields import SummaryFields
from .wording import percent

NAME_THEM = "Name the conversations, each agent's apart"
_MISSING: dict[Missing, str] = {
    "process": "Processes that were not observed: {:,}.",
    "connection": "Connections to a model that were not observed: {:,}.",
    "record": "Records that were lost or could not be read: {:,}.",
    "unread": "Model requests in a format that is not read: {:,}.",
}
_TOO_MUCH = 1 / 3  # of the prompt tokens. Some doubt is usual: a stream is cancelled, or a log begins midway


def known_share(summary: SummaryFields) -> float:
    """Percent of the counted prompt tokens that were seen to be paid again."""
    return summary.account.paid_again_share() if isinstance(summary.account, Account) else 0


def why_unknown(summary: SummaryFields, limit: float) -> str | None:
    """Why more than `limit` percent may have been paid again, though that was not seen."""
    if not isinstance(summary.account, Account):
        return summary.account.note
    if missing := what_is_missing(summary):
        return missing
    unseen = summary.findingCounts.value.get("not_observed", 0)
    if unseen >= max(2, summary.requests.value):
        return f"{unseen:,} requests could not be observed."
    room = (limit - known_share(summary)) / 100
    return what_is_unjudged(summary, summary.account, allowed=max(_TOO_MUCH, room))


def what_is_missing(summary: SummaryFields) -> str | None:
    return " ".join(_MISSING[what].format(count) for what, count in summary.missing.value.items()) or None


def what_is_unjudged(summary: SummaryFields, account: Account, allowed: float) -> str | None:
    """None unless more than the allowed share of the prompt tokens may have been paid again unseen."""
    tokens = summary.unjudgedTokens.value
    uncounted, unmatched = tokens.get("uncounted", 0), tokens.get("unmatched", 0)
    prompt = account.promptTokens.value + uncounted
    if uncounted + unmatched <= allowed * prompt:
        return None
    about = f"About {percent(max(uncounted, unmatched), prompt)} of the prompt tokens"
    if uncounted > unmatched:
        return f"{about} were repeated in requests without cache counts."
    return f"{about} were in unread histories that matched no earlier request. {NAME_THEM}."
