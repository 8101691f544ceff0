"""Places a request that has no conversation id, by the history that it shares with others."""

from collections import Counter
from itertools import chain, pairwise
from typing import Any

from .compare import compare, system_change
from .conversation import Conversation
from .history import shared_prefix
from .pool import Pool
from .reduce import Reducer
from .reduce.observation import TEXT, Observation
from .reduce.series import stamped

_ASSISTANT = ("assistant", "call", "reasoning")
_LOOK_BACK = 24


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
            return [message.rungs[TEXT], *tails]
        else:
            tails.append(message.rungs[TEXT])
    return tails


def guess(pool: Pool, tails: list[bytes]) -> Conversation | None:
    """Whose request this one probably follows. A wrong guess costs only time."""
    for tail in tails:
        ending = [serial for serial in pool.holders(tail) if pool.members[serial].history[-1].rungs[TEXT] == tail]
        if ending:
            return pool.members[max(ending)]
    return None


def match(pool: Pool, new: Observation, guessed: Conversation | None, may_retry: bool) -> Conversation | None:
    """The conversation with which the request shares the most messages; None if it starts one."""
    messages = new.messages.items
    if not any(message.role in _ASSISTANT or message.role == "summary" for message in messages):
        if may_retry and guessed and guessed.current and guessed.is_retry(new):
            return None if compare(guessed.current.observation, new, {}).changes else guessed
        return None
    if guessed and _is_next_step(guessed, new):
        return guessed

    texts = {message.rungs[TEXT] for message in messages}
    shared = Counter(chain.from_iterable(map(pool.holders, texts)))
    most = max(shared.values(), default=0)
    tied = [pool.members[serial] for serial, count in shared.items() if count == most]
    return max(tied, key=lambda each: (-len(each.history), _same_agent(each, new), each.serial), default=None)


def is_side_call(main: Observation, new: Observation, branches: Pool) -> bool:
    """Whether a request is another agent's: it has other tools, another prompt, and a history of its own."""
    change = None if main.prompt is new.prompt else system_change(main.prompt, new.prompt)
    if change is None or change["detail"] != "text" or new.continues is not None:
        return False
    if {tool.identity for tool in main.tools.items} == {tool.identity for tool in new.tools.items}:
        return False
    in_main = {message.rungs[TEXT] for message in main.messages.items}
    texts = [message.rungs[TEXT] for message in new.messages.items]
    if texts and texts[0] not in in_main and branches.holders(texts[0]):
        return True  # whatever else it shares, such as the same tool call, is chance
    return in_main.isdisjoint(texts)


def _same_agent(conversation: Conversation, new: Observation) -> bool:
    old = conversation.current.observation if conversation.current else new
    same_prompt = old.prompt.rungs[-1] == new.prompt.rungs[-1]
    return same_prompt and old.settings.model_identity == new.settings.model_identity


def _is_next_step(conversation: Conversation, new: Observation) -> bool:
    """Whether `new` is its history and one more answer, so that no other conversation can be ahead of it."""
    before, after = conversation.history, new.messages.items
    if not before or shared_prefix(before, after) < len(before) or not _same_agent(conversation, new):
        return False
    steps = pairwise(after[len(before) - 1 :])
    return sum(first.role not in _ASSISTANT and second.role in _ASSISTANT for first, second in steps) <= 1
