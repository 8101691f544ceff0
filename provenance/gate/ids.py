"""SEES IDS, and keeps none. Gives the state a key in place of a conversation's id, owner or branch name."""

import weakref
from uuid import UUID

from ..model.key import Key, Owner
from ..safety.fingerprint import fingerprint
from ..safety.limits import Refused


class Ids:
    def __init__(self) -> None:
        self._owners: dict[int, tuple[weakref.ref[object], Owner]] = {}  # by address, as they may not be hashable

    def key(self, conversation: object) -> Key:
        """An id's fingerprint; or, for any other object, an empty one that dies with it."""
        if isinstance(conversation, str):
            return fingerprint(str.__str__(conversation))
        if type(conversation) is int or isinstance(conversation, UUID):
            return fingerprint(str(conversation))
        owners, address = self._owners, id(conversation)
        known = owners.get(address)
        if known:
            if known[0]() is conversation:
                return known[1]
            owners.pop(address, None)  # of an earlier object, whose callback was interrupted
        try:
            reference = weakref.ref(conversation, lambda _: owners.pop(address, None))
        except TypeError:
            raise Refused("bad_conversation") from None
        return owners.setdefault(address, (reference, Owner()))[1]  # another thread may have been quicker


def branch_key(name: str | None) -> bytes | None:
    return None if name is None else fingerprint(str(name))
