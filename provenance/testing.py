"""For users' own tests. It uses only the observer's public calls."""

from collections.abc import Iterable

from .model.change import Kind
from .model.kinds import KINDS
from .observer import Observer
from .report.gate import bounds_of, what_is_missing, why_unknown
from .report.text import report_text

_NOTHING_OBSERVED = "Nothing was observed. Is the observer attached to the client or agent under test?"
_NAME_THEM = "Give each conversation, and each agent in it, an id: `with observer.conversation(id):`"


def assert_stable_prefix(observer: Observer, *, allow: Iterable[Kind] = ()) -> None:
    """Fails, with the explanation, unless every request only appended to the one before it.

    Findings of the kinds in `allow` pass. So do advisory ones, and a cache miss with no change, which is the
    provider's doing. It also fails if it cannot tell: if a request could not be observed or traffic is known to be
    missing, if no two requests were compared, or if a conversation without an id may be another's continuation.
    """
    __tracebackhide__ = True
    allowed = {allow} if isinstance(allow, str) else set(allow)
    if unknown := allowed - KINDS.keys():
        raise ValueError(f"no such kind of finding: {', '.join(sorted(map(repr, unknown)))}")
    faults = {kind for kind, row in KINDS.items() if not row.advisory} - allowed - {"cache_missed"}
    summary = observer.summary()
    if faults & summary.findingCounts.value.keys():
        reports = [report for report in observer.reports() if faults & report.findingCounts.value.keys()]
        explained = "\n\n".join(
            f"Conversation {each.conversation}: {report_text(each, everything=True)}" for each in reports
        )
        raise AssertionError(f"The prompt prefix is not stable.\n{explained or summary}")
    if summary.missing.value.keys() - {"request"}:  # such a request is a finding, which may have been allowed
        raise AssertionError(f"Cannot tell whether the prompt prefix is stable. {what_is_missing(summary)}")
    if not summary.requests.value:
        raise AssertionError(_NOTHING_OBSERVED)
    if not summary.comparedRequests.value:
        raise AssertionError(
            f"No conversation has two requests, so nothing was compared. Run one more step. {_NAME_THEM}"
        )
    if summary.doubtfulConversations.value:
        raise AssertionError(
            "Cannot tell whether the prompt prefix is stable: a conversation began after another had ended, and may be "
            f"that one with its history replaced. {_NAME_THEM}"
        )


def assert_paid_again_at_most(observer: Observer, percent: float) -> None:
    """Fails, with the summary, if more than this share of all prompt tokens was paid again.

    `rounding` and `below_minimum` do not count. It also fails if it cannot tell: if the summary's `unjudgedTokens`
    would take the share past the limit, or a request is known to be missing.
    """
    __tracebackhide__ = True
    if not 0 <= percent <= 100:
        raise ValueError("percent must be from 0 to 100")
    summary = observer.summary()
    if not summary.requests.value:
        raise AssertionError(_NOTHING_OBSERVED)
    share = bounds_of(summary).lower
    if share > percent:
        raise AssertionError(
            f"{share:.2f}% of the prompt tokens were paid twice, and {percent:g}% is allowed.\n{summary}"
        )
    if reason := why_unknown(summary, percent):
        raise AssertionError(f"Cannot tell what was paid twice. {reason}")
