"""When a summary cannot show that little was paid again. A gate must then fail, and no headline may be an all-clear."""

from ..model.evidence import Unavailable
from .fields import SummaryFields

NAME_THEM = "Name the conversations, each agent's apart"


def known_share(summary: SummaryFields) -> float:
    """Percent of the counted prompt tokens that were seen to be paid again."""
    return 0 if isinstance(summary.account, Unavailable) else summary.account.paid_again_share()


def why_unknown(summary: SummaryFields) -> str | None:
    """One request may lack counts, as some servers leave out a cold one's 0."""
    if isinstance(summary.account, Unavailable):
        return summary.account.note
    sent = summary.requests.value + summary.findingCounts.value.get("not_observed", 0)
    billed = sent - summary.withoutUsage.value.get("failed", 0)
    counted = summary.account.requests.value
    if billed - counted >= max(2, billed / 2):
        return f"Only {counted:,} of {billed:,} requests had cache counts."
    return mostly_unmatched(summary)


def mostly_unmatched(summary: SummaryFields) -> str | None:
    """What such a request repeats is counted as new."""
    unmatched, requests = summary.unmatchedRequests.value, summary.requests.value
    if unmatched > max(1, requests / 2):
        return f"{unmatched:,} of {requests:,} requests went on from a history that matched none before. {NAME_THEM}."
    return None
