"""Finds an edited message in the next request by its lines, wherever it stands there.

An agent inserts two turns ahead of its block of files, and changes a line of that block. By position, the block became
the first of those turns. By its lines, it is still there.
"""

from collections import Counter
from collections.abc import Sequence

from ..model.message import TEXT_ONLY, Message

_MOST = 0.5  # of the smaller of the two must be in the other


def edited_twins(old: Sequence[Message], new: Sequence[Message]) -> dict[Message, Message]:
    """For each long message that is gone from `new` as it was, what it became."""
    gone = _long_and_not_in(old, new)
    if not gone:
        return {}
    holder = {run: message for message in gone for run in message.runs}
    twins: dict[Message, Message] = {}
    for message in _long_and_not_in(new, old):
        if holders := [holder[run] for run in message.runs if run in holder]:
            [(before, _)] = Counter(holders).most_common(1)
            # A question that had files after it may become two messages. The larger part is its twin.
            is_best = before not in twins or before.shared_weight(message) > before.shared_weight(twins[before])
            if is_best and _is_edit(before, message):
                twins[before] = message
    return twins


def _long_and_not_in(messages: Sequence[Message], others: Sequence[Message]) -> list[Message]:
    unchanged = set(others)  # the very same objects, which is most of them
    long = [message for message in messages if message.sample and message not in unchanged]
    texts = {message.fingerprints[TEXT_ONLY] for message in others} if long else ()
    return [message for message in long if message.fingerprints[TEXT_ONLY] not in texts]


def _is_edit(old: Message, new: Message) -> bool:
    """A second call that reads much the same file is no edit of the first."""
    if old.role != new.role or old.call != new.call:
        return False
    return old.shared_weight(new) >= _MOST * min(old.weight, new.weight)
