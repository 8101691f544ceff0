"""Places a request that has no conversation id, by the history that it shares with others."""

from itertools import islice, pairwise
from typing import Any

from .compare import compare, system_change
from .conversation import Conversation, Pool
from .history import shared_prefix
from .reduce import Reducer
from .reduce.observation import Observation
from .reduce.series import stamped

_ASSISTANT = ("assistant", "call", "reasoning")
_TEXT = 5  # the rung that tells messages apart by their text alone
_LOOK_BACK = 24
_RECENT = 512


def recent_tails(messages: list[Any]) -> list[bytes]:
    """The messages that the previous request may have ended with: the last ones, up to one before an answer."""
    reducer = Reducer(names=False)
    tails: list[bytes] = []
    answered = False
    for raw in messages[: -_LOOK_BACK - 1 : -1]:
        message = reducer.message(stamped(raw)[0])
        if message.role in _ASSISTANT:
            answered = True
        elif answered:
            return [message.rungs[_TEXT], *tails]
        else:
            tails.append(message.rungs[_TEXT])
    return tails


def guess(pool: Pool, tails: list[bytes]) -> Conversation | None:
    """Whose request this one probably follows. A wrong guess costs only time."""
    recent = islice(reversed(pool.values()), _RECENT)
    return next((each for each in recent if each.tail in tails and each.status == "Estimated"), None)


def match(pool: Pool, new: Observation, guessed: Conversation | None, may_retry: bool) -> Conversation | None:
    """The conversation with which the request shares the most messages; None if it starts one."""
    messages = new.messages.items
    if not any(message.role in _ASSISTANT or message.role == "summary" for message in messages):
        if may_retry and guessed and guessed.current and guessed.is_retry(new):
            return None if compare(guessed.current.observation, new, {}).changes else guessed
        return None
    if guessed and guessed.current and _is_next_step(guessed.current.observation, new):
        return guessed

    texts = {message.rungs[_TEXT] for message in messages}
    best, best_score = None, (1, float("-inf"), False)
    for conversation in reversed(pool.values()):
        if conversation.current is None or conversation.status != "Estimated":
            continue
        old = conversation.current.observation
        if len(old.messages.items) >= best_score[0]:
            shared = len(texts.intersection([message.rungs[_TEXT] for message in old.messages.items]))
            score = shared, shared - len(old.messages.items), _same_agent(old, new)
            if score > best_score:
                best, best_score = conversation, score
    return best


def is_side_call(main: Observation, new: Observation) -> bool:
    """Whether a request is another agent's: it has other tools, another prompt, and none of the history."""
    change = None if main.prompt is new.prompt else system_change(main.prompt, new.prompt)
    if change is None or change["detail"] != "text":
        return False
    if {tool.identity for tool in main.tools.items} == {tool.identity for tool in new.tools.items}:
        return False
    texts = {message.rungs[_TEXT] for message in main.messages.items}
    return new.continues is None and not any(message.rungs[_TEXT] in texts for message in new.messages.items)


def _same_agent(old: Observation, new: Observation) -> bool:
    return old.prompt.rungs[3] == new.prompt.rungs[3] and old.settings.model_identity == new.settings.model_identity


def _is_next_step(old: Observation, new: Observation) -> bool:
    """Whether `new` is `old` and one more answer, so that no other conversation can be ahead of it."""
    before, after = old.messages.items, new.messages.items
    if not before or shared_prefix(before, after) < len(before) or not _same_agent(old, new):
        return False
    steps = pairwise(after[len(before) - 1 :])
    return sum(first.role not in _ASSISTANT and second.role in _ASSISTANT for first, second in steps) <= 1
