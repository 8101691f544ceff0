"""Says whether a request is the next step of another, though no id says so and neither begins with the other.

Agents rewrite a map at the top, insert turns ahead of their files, or keep the whole history in one text. One rule
covers these: the next step *still has what was the earlier one's own, and has gained a turn*. A stranger who uses the
same agent, or reads the same file, lacks the other's own turns.

Only the summary goes by this. It counts as repeated just what both requests have, so a wrong guess gives tokens to the
wrong conversation and seldom makes any up. A conversation's own report goes by the stricter `unnamed.py`.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from ...analysis.agents import is_same_agent
from ...analysis.compare import Comparison
from ...analysis.history import shared_prefix
from ...model.lines import bytes_in, in_one_order
from ...model.message import ANSWER_ROLES, Message
from ...model.observation import Observation

DISTINCTIVE = 200  # the weight from which two strangers are unlikely to have the same messages
# A history in one text may lose this much at a step: a few lines of the template, such as who may speak next.
_LOST_BYTES, _LOST_SHARE = 400, 0.25


def has_gained_an_answer(old: Observation, new: Observation) -> bool:
    """And still has half of the earlier answers, or more. Hosts seldom rewrite those, but a window drops some."""
    shared = shared_prefix(old.messages.items, new.messages.items)
    before = Counter(_answers([old.messages.items[at] for at in _expected_to_stay(old, new, shared)]))
    after = Counter(_answers(new.messages.items[shared:]))
    if not (before or shared or is_same_agent(old, new)):
        return False  # a subagent has its parent's reminders too
    return bool(after - before) and 2 * (before & after).total() >= before.total()


def _expected_to_stay(old: Observation, new: Observation, shared: int) -> Sequence[int]:
    """The older messages from where the two part. Some agents drop a turn's tool calls once it has its answer."""
    before = old.messages.items
    rest = range(shared, len(before))
    is_same_question = sum([message.weight for message in before[:shared]]) >= DISTINCTIVE
    if is_same_question and not any(map(_is_tool_step, new.messages.items[shared:])):
        return [at for at in rest if not _is_tool_step(before[at])]
    return rest


def _is_tool_step(message: Message) -> bool:
    return message.role == "reasoning" or any(piece.call or piece.tool for piece in message.pieces)


def is_restamped(old: Observation, new: Observation) -> bool:
    """Whether it is the same history but for digits, as with "5 minutes ago" on each message, and one answer more."""
    before, after = old.messages.items[:-1], new.messages.items
    if not _answers(before) or len(_answers(after)) != len(_answers(before)) + 1 or len(after) < len(before):
        return False
    return all(mine.outline == theirs.outline for mine, theirs in zip(before, after, strict=False))


def keeps_most(found: Comparison, kept_weight: int) -> bool:
    """Of the older history from where the two part: by its weight, of which `kept_weight` is left, or its messages."""
    before, shared = found.old.messages.items, found.shared or 0
    rest = set(_expected_to_stay(found.old, found.new, shared))
    gone = {edit.at for edit in found.edits if edit.kind != "messages_inserted" and edit.detail in (None, "text")}
    kept_of_rest = kept_weight - sum([message.weight for message in before[:shared]])
    return 2 * kept_of_rest >= sum([before[at].weight for at in rest]) or 2 * len(gone & rest) < len(rest)


def runs_of(request: Observation) -> list[int]:
    """Those of the texts in which a whole history can stand."""
    texts = request.system.lines, request.opening and request.opening.lines, request.edited and request.edited[1]
    return list(chain.from_iterable(lines.runs for lines in texts if lines))


def has_grown_in_text(own: Sequence[int], before: Sequence[int], after: Sequence[int], was_growing: bool) -> bool:
    """For a history in one text. `own` are the earlier request's runs that the request before it did not have.

    Strangers who are given the same passage share some of those too, but lack the rest. Only a text that has been
    seen to grow may lose its older lines, as a window does.
    """
    has = set(after)
    gained = bytes_in(runs_added(before, after))
    kept = bytes_in([run for run in own if run in has])
    lost_own = bytes_in([run for run in own if run not in has])
    lost = lost_own if was_growing else bytes_in([run for run in before if run not in has])
    is_added_to = kept > lost_own and lost < gained and lost <= max(_LOST_BYTES, _LOST_SHARE * gained)
    return is_added_to and in_one_order(before, after)


def runs_added(before: Sequence[int], after: Sequence[int]) -> list[int]:
    """A further copy of a run counts too."""
    return list((Counter(after) - Counter(before)).elements())


def _answers(messages: Sequence[Message]) -> list[object]:
    return [_key(message) for message in messages if message.role in ANSWER_ROLES and message.identity]


def _key(answer: Message) -> object:
    """Strangers' models make the same calls, so a call is known by its id. Without one it matches no other."""
    calls = [piece.call for piece in answer.pieces if piece.tool]
    return (answer.identity, *calls) if all(calls) else object()
