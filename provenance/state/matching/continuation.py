"""Says whether a request is the next step of another, though no id says so and neither begins with the other.

Agents rewrite a map at the top, insert turns ahead of their files, or keep the whole history in one text. One rule
covers these: the next step *still has the earlier one's own turn, and has gained another*. A stranger who uses the
same agent, or reads the same file, lacks that turn.

A model's answers are plainly turns, so where they are messages, two requests are enough to tell. Elsewhere a turn is
whatever a request was the first to send. So is a retrieved passage that a stranger gets next, but only a history piles
up: the step after has the turns of both, twice in a row.

Only the summary goes by this. It counts as repeated just what both requests have, so a wrong guess gives tokens to the
wrong conversation and seldom makes any up. A conversation's own report goes by the stricter `unnamed.py`.
"""

from array import array
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from ...analysis.agents import is_same_agent
from ...analysis.compare import Comparison
from ...analysis.history import shared_prefix
from ...analysis.strangers import DISTINCTIVE, may_be_strangers, may_have_a_new_opening
from ...model.lines import LENGTH, Lines, bytes_in, common_length, in_one_order
from ...model.message import ANSWER_ROLES, Message, weight_of
from ...model.observation import Observation

_LOOK_BACK = 64  # messages
# A text that is only added to may still lose this much: a few lines of its template, such as who may speak next.
_LOST_BYTES, _LOST_SHARE = 400, 0.25
_NEARLY_ALL = 0.75  # of the runs; those next to an insertion are lost
_A_RUNS_FINGERPRINT = 0xFFFF_FE00  # the bits above its length and its line end


def has_gained_an_answer(old: Observation, new: Observation, by_text: bool = False) -> bool:
    """And still has the earlier answers in their order; or, as a window does, their later half and then new ones.

    `by_text` takes calls without an id for the same if they read the same, which strangers' may.
    """
    shared = shared_prefix(old.messages.items, new.messages.items)
    by_text = by_text or weight_of(old.messages.items[:shared]) >= DISTINCTIVE  # they have one question
    before = _answers([old.messages.items[at] for at in _expected_to_stay(old, new, shared)], by_text)
    after = _answers(new.messages.items[shared:], by_text)
    if not (before or shared or is_same_agent(old, new)):
        return False  # a subagent has its parent's reminders too
    rest = iter(after)
    if all(answer in rest for answer in before):
        return len(after) > len(before)
    windows = [before[cut:] for cut in range(1, min(_LOOK_BACK, len(before) // 2) + 1)]
    is_window = any(len(after) > len(window) and after[: len(window)] == window for window in windows)
    return is_window or _begins_with_the_open_question(old.messages.items[shared:], new.messages.items[shared:])


def _begins_with_the_open_question(before: list[Message], after: list[Message]) -> bool:
    """A window of one turn keeps no answer, but has the question that was waiting for one."""
    waiting = takewhile(lambda message: message.role not in ANSWER_ROLES, reversed(before))
    return (
        len(after) > 1 and after[1].role in ANSWER_ROLES and any(each.identity == after[0].identity for each in waiting)
    )


def is_restamped(old: Observation, new: Observation) -> bool:
    """Whether it is the same history but for digits, as with "5 minutes ago" on each message, and one answer more."""
    before, after = old.messages.items[:-1], new.messages.items
    if not _answers(before) or len(_answers(after)) != len(_answers(before)) + 1 or len(after) < len(before):
        return False
    return all(mine.outline == theirs.outline for mine, theirs in zip(before, after, strict=False))


def may_go_on(old: Observation, new: Observation, has_its_own_id: bool) -> bool:
    """Whether there is too much of the older history in it to call it new, though too little to be sure."""
    if is_restamped(old, new):
        return True
    if may_be_strangers(old, new):
        return not has_its_own_id and may_have_a_new_opening(old, new)
    if has_gained_an_answer(old, new):
        return False  # that has been judged
    return has_gained_an_answer(old, new, by_text=True)


def keeps_most(found: Comparison, kept_weight: int) -> bool:
    """Of the older history from where the two part: by its weight, of which `kept_weight` is left, or its messages."""
    before, shared = found.old.messages.items, found.shared or 0
    rest = set(_expected_to_stay(found.old, found.new, shared))
    gone = {edit.at for edit in found.edits if edit.kind != "messages_inserted" and edit.detail in (None, "text")}
    kept_of_rest = kept_weight - weight_of(before[:shared])
    return 2 * kept_of_rest >= sum([before[at].weight for at in rest]) or 2 * len(gone & rest) < len(rest)


def runs_of(request: Observation) -> "array[int]":
    """The request as one list of runs, in order. A message without lines of its own counts as one run."""
    runs = array("I", _but_the_last(request.system.lines))
    messages = request.messages.items
    if request.opening:
        runs += _but_the_last(request.opening.lines)
    for message in messages[max(bool(request.opening), len(messages) - _LOOK_BACK) :]:
        if _is_tool_step(message):
            continue  # strangers' models make the same ones, and `has_gained_an_answer` knows them by their ids
        if request.edited and request.edited[0] is message:
            runs += _but_the_last(request.edited[1])
        elif message.sample:
            runs.extend(sorted(message.runs))
        elif message.identity:
            runs.append(message.identity & _A_RUNS_FINGERPRINT | min(message.weight, LENGTH))
    return runs


def _but_the_last(lines: Lines) -> "array[int]":
    """A line that ends a text has no line end, and so is another run than the same line with more after it."""
    return lines.runs[:-1] if len(lines.runs) > 1 else lines.runs


class RunChanges:
    """What became of an earlier request's runs. A history in one text has thousands, so a common start is skipped."""

    def __init__(self, before: "array[int]", after: "array[int]", has: set[int]) -> None:
        """`has` is the set of `after`."""
        start = common_length(before, after)
        self._before, self._has = before, has
        self.lost = [run for run in before[start:] if run not in has]
        self.added = list((Counter(after[start:]) - Counter(before[start:])).elements())  # a further copy counts too

    def only_add_to(self, own: Sequence[int]) -> bool:
        """`own` are the runs that the earlier request was the first to send."""
        gained, lost = bytes_in(self.added), bytes_in(self.lost)
        return self._share_kept(own) > 0.5 and lost < gained and lost <= max(_LOST_BYTES, _LOST_SHARE * gained)

    def pile_on(self, inherited: Sequence[int]) -> bool:
        """The earlier request had `inherited` of a third's own runs."""
        return self._share_kept(inherited) >= _NEARLY_ALL and bool(set(self.added).difference(self._before))

    def _share_kept(self, runs: Sequence[int]) -> float:
        return bytes_in([run for run in runs if run in self._has]) / max(1, bytes_in(runs))


def is_reshuffled(old: Observation, new: Observation) -> bool:
    """A history keeps its order. Passages that were retrieved for two strangers need not."""
    pairs = (old.system, new.system), (old.opening, new.opening)
    return any(before and after and not in_one_order(before.lines.runs, after.lines.runs) for before, after in pairs)


def _expected_to_stay(old: Observation, new: Observation, shared: int) -> Sequence[int]:
    """The older messages from where the two part. Some agents drop a turn's tool calls once it has its answer."""
    before = old.messages.items
    rest = range(shared, len(before))
    is_same_question = weight_of(before[:shared]) >= DISTINCTIVE
    if is_same_question and not any(map(_is_tool_step, new.messages.items[shared:])):
        return [at for at in rest if not _is_tool_step(before[at])]
    return rest


def _is_tool_step(message: Message) -> bool:
    return message.role == "reasoning" or any(piece.call or piece.tool for piece in message.pieces)


def _answers(messages: Sequence[Message], by_text: bool = False) -> list[object]:
    return [_key(message, by_text) for message in messages if message.role in ANSWER_ROLES and message.identity]


def _key(answer: Message, by_text: bool) -> object:
    """Strangers' models make the same calls, so a call is known by its id. Without one it matches no other."""
    calls = [piece.call for piece in answer.pieces if piece.tool]
    return (answer.identity, *calls) if by_text or all(calls) else object()
