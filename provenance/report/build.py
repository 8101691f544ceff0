"""A conversation's state in, the fields of its labelled report out. No fingerprint is copied here."""

from collections.abc import Mapping
from typing import Any, get_args

from ..model.change import Action, Category, Kind
from ..model.dsh import Instruction
from ..model.evidence import Unavailable, labelled
from ..model.kinds import KINDS
from ..model.language import msgid
from ..state.compactions import Compactions
from ..state.conversation import Conversation
from ..state.conversation_totals import ConversationTotals
from ..state.registry import Registry
from ..state.turn import PreviousRequest, Turn, has_system
from .account import account_fields, dollars, unjudged_fields
from .cache import cache_fields, why_no_usage
from .fields import Breakdown, Comparison
from .findings import Fields, finding_fields
from .origins import origin_rows
from .schema import Report

EMPTY_ID = msgid("An empty id names no conversation.")
UNUSABLE_ID = msgid(
    "That is no conversation id: use a string, a whole number, a UUID or an object that can be weakly referenced."
)
SHARED_ID = msgid(
    "Unavailable: several runs went on from one history under this id, and may be different users'. "
    "Pass conversation_id= to each run, or see observer.reports()."
)
NO_REQUEST = "No request has been observed."
_NO_PROVIDER, _NO_MODEL = "The request names no provider.", "The request names no model."
_NOT_SHOWN = "This host does not show it."
_SERVER_HISTORY = "The provider holds the history."
_PROJECTION = "sessionProjections"
_HOST_NOT_SHOWN = Unavailable(source="host", note=_NOT_SHOWN)
_NO_CONTRIBUTORS = Unavailable(source="host", note="No interface says who contributed which part of a request.")
_NEVER_KNOWN = [
    Unavailable(source="provider", note="Policy or instructions that the provider adds are hidden."),
    Unavailable(source="provider", note="Tools that the provider adds are hidden."),
    _NO_CONTRIBUTORS,
    Unavailable(source="model", note="A change is correlation. The full causes of the model's behaviour are unknown."),
]


def report_of(registry: Registry | None, conversation: Conversation | None) -> Report:
    """Holds the lock only to copy the fields."""
    if registry is None or conversation is None:
        return empty_report(NO_REQUEST)
    with registry.lock:
        fields = _report_fields(conversation, NO_REQUEST)
    return Report.model_validate(fields)


def _report_fields(state: Conversation, why_empty: str) -> Fields:
    latest, totals, no_pair = state.latest, state.totals, _no_pair(state)
    usage = latest.exchange.request.usage if latest else None
    branches = {"requests": totals.others, "later": totals.later, "uncompared": totals.uncompared}
    return {
        "conversation": state.serial or None,
        "requests": {
            "current": _request(state.current, why_empty),
            "previous": _request(state.previous, "No earlier request has been observed."),
            "comparison": _comparison(latest, no_pair),
        },
        "branches": labelled("Observed", branches, "observer"),
        "findings": [finding_fields(finding) for finding in totals.findings.slots.values()],
        "findingCounts": labelled(state.status, totals.findings.counts.copy(), "observer"),
        "account": account_fields(totals.account, latest.exchange.no_usage if latest else None),
        **unjudged_fields(totals.unjudged, latest.exchange.wait if latest and latest.exchange.is_in_flight else None),
        "origins": _origins(latest),
        "cache": cache_fields(latest, state.serial, no_pair),
        "tokens": _tokens({"pressureTokens": usage.prompt if usage else None}),
        "skills": _HOST_NOT_SHOWN,
        "plugins": {"entries": _HOST_NOT_SHOWN, "contributionMapping": _NO_CONTRIBUTORS},
        "compaction": _compaction(state.compactions),
        "unavailable": _NEVER_KNOWN,
    }


def empty_report(why: str) -> Report:
    """For when there is no report to give. Its text is `why`."""
    totals = ConversationTotals(0)
    return Report.model_validate(_report_fields(Conversation(0, "Observed", totals, totals.findings), why))


def with_host_sections(report: Report, tokens: Mapping[str, int], skills: object, plugins: object) -> Report:
    """The report with what a host shows only when it is asked."""
    sections = {"skills": skills, "plugins": {"entries": plugins, "contributionMapping": _NO_CONTRIBUTORS}}
    if tokens:
        sections["tokens"] = _tokens(tokens)
    return Report.model_validate(dict(report) | sections)


def _request(turn: Turn | None, missing: str) -> Any:
    if turn is None:
        return Unavailable(source="observer", note=missing)
    seen = turn.observation

    def observed(value: object, missing: str = _NOT_SHOWN) -> Any:
        return labelled("Observed", value, seen.source, missing)

    fields = {
        "ordinal": observed(turn.exchange.ordinal),
        "provider": observed(seen.settings.provider, _NO_PROVIDER),
        "model": observed(seen.settings.model, _NO_MODEL),
        "flags": observed(seen.settings.flags),
        "systemPresent": observed(has_system(seen), _SERVER_HISTORY),
        "toolNames": observed([tool.name for tool in seen.tools.items]),
        "messageCount": observed(seen.leading_system_count + len(seen.messages.items)),
        "contextWindow": observed(seen.context_window),
        "toolOwners": observed(seen.settings.owners, "No public interface names a tool's owner."),
        "agentsSources": observed(None),
        "contextBreakdown": _projections(seen.breakdown) if seen.breakdown else _HOST_NOT_SHOWN,
    }
    if seen.instructions is not None:
        files = seen.instructions.values()
        present = [file.category for file in files if file.content]
        fields["agentsSources"] = observed({category: present.count(category) for category in get_args(Category)})
        fields["missingInstructions"] = observed([_missing_file(file) for file in files if file.missing])
        fields["droppedSkills"] = observed([*(seen.dropped_skills or {}).values()])
    return fields


def _missing_file(file: Instruction) -> Fields:
    sizes = {"budgetBytes": file.budget, "fileBytes": file.size, "keptBytes": file.kept}
    return {"action": file.missing, "category": file.category} | sizes


def _no_pair(state: Conversation) -> Unavailable:
    if state.requests and state.latest is None:
        note = f"Request {state.requests} could not be observed."
    elif state.requests > 1:
        note = msgid("The request before this one could not be observed.")
    else:
        note = msgid("There is no earlier request to compare with.")
    return Unavailable(source="observer", note=note)


def _comparison(turn: Turn | None, no_pair: Unavailable) -> Fields:
    if turn is None or turn.previous is None:
        return dict.fromkeys(Comparison.model_fields, no_pair)
    new, old = turn.observation, turn.previous
    changes = [finding.change for finding in turn.exchange.findings]
    kinds = {change.kind for change in changes}

    def compared(value: object, missing: str = _NOT_SHOWN) -> Any:
        return labelled(turn.exchange.status, value, new.source, missing)

    def found(kind: Kind, is_known: object, missing: str) -> Any:
        """Not to have found a change says nothing of a part that cannot be seen."""
        return compared(kind in kinds if kind in kinds or is_known else None, missing)

    def files(*actions: Action) -> Any:
        are_known = old.had_instructions and new.instructions is not None
        return compared([change.category for change in changes if change.action in actions] if are_known else None)

    systems = old.had_system, has_system(new)
    system_is_known = old.history_rewritten is not None or not (old.had_leading_system or new.leading_system_count)
    return {
        "basis": compared(old.ordinal),
        "providerChanged": found("provider_changed", new.settings.provider, _NO_PROVIDER),
        "modelChanged": found("model_changed", new.settings.model, _NO_MODEL),
        "systemPresenceChanged": compared(None if None in systems else systems[0] != systems[1], _SERVER_HISTORY),
        "systemChanged": found("system_changed", system_is_known, _SERVER_HISTORY),
        "toolCatalogChanged": compared(any(KINDS[kind].part == "tools" for kind in kinds)),
        "historyRewritten": compared(old.history_rewritten, _SERVER_HISTORY),
        "addedTools": compared([change.name for change in changes if change.kind == "tool_added"]),
        "removedTools": compared([change.name for change in changes if change.kind == "tool_removed"]),
        "addedAgentsSources": files("added"),
        "removedAgentsSources": files("removed", "dropped"),
        "estimatedTokenDelta": _token_delta(turn, old),
        "changes": [finding_fields(finding) for finding in turn.exchange.findings],
    }


def _token_delta(turn: Turn, old: PreviousRequest) -> Any:
    """By the provider's counts, or else by the host's projection."""
    first, second = old.outcome.usage, turn.exchange.request.usage
    if first and second:
        return labelled("Estimated", second.prompt - first.prompt, "usage")
    before, after = old.breakdown, turn.observation.breakdown
    if before and after and before.keys() == after.keys() == Breakdown.model_fields.keys():
        return labelled("Estimated", sum(after.values()) - sum(before.values()), _PROJECTION)
    return Unavailable(source="usage", note="A request of the pair has no token count.")


def _origins(latest: Turn | None) -> Any:
    if latest is None:
        return Unavailable(source="observer", note=msgid("The latest request was not observed."))
    request = latest.exchange.request
    if request.usage is None:
        missing = why_no_usage(latest.exchange)
    elif request.tally is None:
        missing = msgid("The count sums several rounds.")
    else:
        missing = msgid("The provider holds a part of the prompt that was never seen here.")
    return labelled("Estimated", origin_rows(latest.exchange, latest), "usage", missing)


def _compaction(state: Compactions | None) -> Fields:
    calls = None
    if state and state.calls:
        tokens = {"promptTokens": state.prompt, "readTokens": state.read}
        calls = {"calls": state.calls, **tokens, "cost": dollars(state.cost)}
    source = "compaction events since the observer was loaded"
    no_audit = Unavailable(source="host", note=msgid("No summary was shown with what it replaced."))
    return {
        "ledger": labelled("Observed", state.ledger if state else None, source, "The host has shown no compaction."),
        "last": state.audit if state and state.audit else no_audit,
        "summariser": labelled("Estimated", calls, "usage", "The host has shown no summariser's call."),
    }


def _projections(counts: Mapping[str, Any], *more: str) -> Fields:
    fields = (*Breakdown.model_fields, *more)
    return {name: labelled("Estimated", counts.get(name), _PROJECTION, _NOT_SHOWN) for name in fields}


def _tokens(counts: Mapping[str, Any]) -> Any:
    if all(count is None for count in counts.values()):
        return _HOST_NOT_SHOWN
    pressure = labelled("Observed", counts.get("pressureTokens"), "usage", "No usage has arrived.")
    return _projections(counts, "projectedTokens") | {"pressureTokens": pressure}
