"""What a conversation's first request paid again for what another conversation had sent. Only the summary shows it."""

from dataclasses import dataclass, replace
from itertools import takewhile

from ...model.account import Entry, Loss
from ...model.cache_rules import AN_HOUR
from ...model.change import Cause, Change
from ...model.lines import in_one_order
from ...model.message import ANSWER_ROLES, SIZEABLE, weight_of
from ...model.observation import Observation
from ...model.text import Text
from ...model.usage import Usage
from ..by_origin import ASSISTANT
from ..compare import compare_heads
from ..history import shared_prefix
from ..text import opening_change
from ..tools import alike_tools_weight
from .blame import is_read_past
from .breaks import breaks_of, message_place, text_span
from .kept import is_alike
from .money import add_prices
from .offsets import TokenOffsets, at_least, increment_of, lifetime_of, needs_markers, rules_of
from .records import Break, Place, RequestUsage
from .tolerances import READ_ERROR, ROUNDING, SAME_PLACE, SPLIT_ERROR, TEMPLATE

_UNSTATED_LIFETIME = AN_HOUR
_NEARLY_ALL = 0.75  # of a text; the lines next to an edit are lost to the comparison too
_OVERTAKES = 0.5  # seconds by which a request may be sent later than another, and still be served first
AT_ONCE = 2  # seconds, where a log does not say when an answer began


@dataclass(slots=True)
class Overlap:
    """What a first request has in common with another conversation's latest."""

    other: RequestUsage
    repeated: int  # weight
    breaks: list[Break]  # ahead of something that is repeated; places are in the other request
    end: Place  # of what both begin with, but for those breaks
    unanswered: bool  # the other had no usage yet


def overlap_of(old: Observation, other: RequestUsage, unanswered: bool, new: Observation) -> Overlap:
    """Unlike within a conversation, a part that differs counts as repeated only if it resembles the other's."""
    tools = alike_tools_weight(old, new)
    if 2 * tools < new.tools.weight:
        tools = 0
    system = _repeated_weight(old.system, new.system)
    shared = shared_prefix(old.messages.items, new.messages.items)
    history, end, history_breaks = _common_history(old, new, shared)
    breaks = [each for each in breaks_of(compare_heads(old, new)) if each.certain]
    if new.system.weight > SIZEABLE and not system and history < SIZEABLE:  # another agent, with the same tools
        system_first = new.settings.rules.system_first
        breaks = [each for each in breaks if each.part != "system"]
        tools, history, end = 0 if system_first else tools, 0, Place("system")
    return Overlap(other, tools + system + history, breaks + history_breaks, end, unanswered)


def settle_first(entry: Entry, request: RequestUsage, usage: Usage, overlap: Overlap, route_reads: bool) -> Entry:
    """The entry, with what was repeated moved from `new` to a loss."""
    if request.tally is None or not request.tally.complete:
        return entry
    repeated = overlap.repeated * request.tally.rate
    tokens = min(entry.new, round(repeated) - entry.read)
    doubt = READ_ERROR * entry.read
    surely_repeated = min(at_least(repeated, request), repeated - SPLIT_ERROR * min(repeated, entry.prompt - repeated))
    surely_unread = min(tokens - doubt, surely_repeated - entry.read)
    if surely_repeated < rules_of(request).minimum or surely_unread <= max(ROUNDING, increment_of(request)):
        return entry
    if has_expired(request, overlap):
        loss = _expired(tokens, request, usage, overlap)
    else:
        loss = _loss(tokens, request, usage, overlap, route_reads)
    if loss is None or (loss.cause in ("unexplained", "cache_off") and overlap.other.usage is None):
        return entry  # the other may have failed
    shared = replace(entry, new=entry.new - tokens, losses=[loss])
    add_prices(shared, request, usage)
    return shared


def has_expired(request: RequestUsage, overlap: Overlap) -> bool:
    return (request.pause_since(overlap.other) or 0) > (lifetime_of(overlap.other) or _UNSTATED_LIFETIME)


def sent_at_once(request: RequestUsage, other: RequestUsage, unanswered: bool) -> bool:
    """Whether the request was sent before the other could have put anything in the cache."""
    if request.weights.get(ASSISTANT, 0) > other.weights.get(ASSISTANT, 0):
        return False  # it has the other's answer
    if not request.recorded:
        return unanswered
    if other.answered_at is not None:
        return request.at < other.answered_at
    pause = request.pause_since(other)
    return pause is not None and pause < AT_ONCE


def _repeated_weight(old: Text, new: Text) -> int:
    """What follows the place where two texts part may be each user's own, such as documents that both looked up.

    So it counts only if nearly all of it is in both, in one order, or as far as it is in blocks of its own.
    """
    whole, common, shared = max(old.weight, new.weight), old.common_weight(new), old.shared_weight(new)
    if shared - common >= _NEARLY_ALL * (whole - common) and (shared == common or _is_in_order(old, new)):
        return shared
    if not is_alike(old, new):
        return 0
    present = set(old.blocks)
    in_blocks = new.weight * sum(block[1] for block in new.blocks if block in present) // max(1, new.characters)
    return max(common, in_blocks)


def _is_in_order(old: Text, new: Text) -> bool:
    return not (old.lines.block_ends and new.lines.block_ends) or in_one_order(old.lines.runs, new.lines.runs)


def _common_history(old: Observation, new: Observation, shared: int) -> tuple[int, Place, list[Break]]:
    before, after = old.messages.items, new.messages.items
    common = weight_of(after[:shared])
    if shared == min(len(before), len(after)):
        return common, Place("messages", common), []
    start = end = before[shared].common_start(after[shared])
    # What follows an answer, such as a file that each one's model asked for, could not have been put first.
    pairs = zip(before[shared + 1 :], after[shared + 1 :], strict=False)
    given = takewhile(lambda pair: after[shared].role not in ANSWER_ROLES and pair[1].role not in ANSWER_ROLES, pairs)
    later = sum([b.weight for a, b in given if a.identity == b.identity and b.origin != "tool_results"])
    by = Change("message_changed", detail="text", index=shared + old.leading_system_count, count=1)
    if shared == 0 and old.opening and new.opening and (in_opening := _repeated_weight(old.opening, new.opening)):
        later += max(0, in_opening - start)
        by = opening_change(by, old.opening, new.opening)
        start, end = text_span(old.opening, new.opening)
        repeated = later + before[0].common_start(after[0])
    else:
        repeated = common + start + later
    if later < SIZEABLE:
        return common + start, Place("messages", common + start), []
    found = Break("messages", by.index, message_place(old, shared, start), message_place(old, shared, end), by)
    return repeated, Place("messages", repeated), [found]


def _expired(tokens: int, request: RequestUsage, usage: Usage, overlap: Overlap) -> Loss | None:
    """None unless it was written again, and the longer lifetime would have kept it, as for a job on a timer."""
    pause = request.pause_since(overlap.other) or 0
    longer, other = rules_of(request).longer_lifetime, TokenOffsets.of(overlap.other)
    if not (longer and pause <= longer and usage.write and needs_markers(request)) or overlap.breaks:
        return None
    tokens = min(tokens, round(other.marked(up_to=SAME_PLACE * other.at(overlap.end))) - (usage.read or 0))
    if tokens <= ROUNDING:
        return None
    return Loss("expired", tokens, pause=pause, lifetime=lifetime_of(overlap.other), longer_lifetime=longer)


def _loss(tokens: int, request: RequestUsage, usage: Usage, overlap: Overlap, route_reads: bool) -> Loss:
    offsets, read = TokenOffsets.of(overlap.other), usage.read or 0
    if needs_markers(request) and not (request.marks or usage.write):
        return Loss("no_marker", tokens)
    breaks = [each for each in overlap.breaks if not is_read_past(each, offsets, read)]
    if breaks:
        return Loss("not_shared", tokens, min(breaks, key=lambda each: offsets.at(each.start)).by)
    cause = _cause_without_a_change(request, usage, overlap, offsets, route_reads)
    if cause == "unexplained" and overlap.breaks:  # the read passed them, as it found an older request's entry
        return Loss("not_shared", tokens, overlap.breaks[-1].by)
    return Loss(cause, tokens)


def _cause_without_a_change(
    request: RequestUsage, usage: Usage, overlap: Overlap, other: TokenOffsets, route_reads: bool
) -> Cause:
    read = usage.read or 0
    if needs_markers(request) and request.marks:
        end = other.at(overlap.end)
        if other.marked(up_to=end) - read < (end - read) / 2:
            return "no_marker"
        if usage.write == 0 and not read:
            return "marker_ignored"
    before = overlap.other.usage
    other_has_read_it = before and (before.read or 0) >= _NEARLY_ALL * other.at(overlap.end)
    was_in_the_cache = other_has_read_it and request.recorded and (request.pause_since(overlap.other) or 0) > _OVERTAKES
    if sent_at_once(request, overlap.other, overlap.unanswered) and not was_in_the_cache:
        return "concurrent"
    if _wrote_only_to_its_end(request, usage, overlap, other):
        return "no_marker"
    if before and usage.serving_host and before.serving_host not in (None, usage.serving_host):
        return "routing"
    return "unexplained" if route_reads else "cache_off"


def _wrote_only_to_its_end(request: RequestUsage, usage: Usage, overlap: Overlap, other: TokenOffsets) -> bool:
    """Without markers, a cache that reports writes has one entry for a request, which the two do not share whole."""
    if needs_markers(request) or request.marks or not usage.write:
        return False
    return other.at(overlap.end) < other.whole - TEMPLATE
