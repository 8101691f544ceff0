"""Finds the request that a new one probably follows, where no id says so. A wrong guess costs only time."""

import weakref
from collections.abc import Sequence
from typing import Any

from ...model.observation import Observation
from ...safety.fingerprint import Sealed
from .blocks import digest_at, last_but_one_digest

_LOOK_BACK = 24  # messages


class RecentRequests(Sealed):
    """It keeps no request alive."""

    def __init__(self) -> None:
        # By the last message but one: the last often carries a marker or a reminder that the next request drops.
        self._by_message = weakref.WeakValueDictionary[int, Observation]()
        self._last: weakref.ref[Observation] | None = None

    def remember(self, observation: Observation, findable: bool) -> None:
        self._last = weakref.ref(observation)
        if findable and (key := last_but_one_digest(observation.messages)):
            self._by_message[key] = observation

    def closest(self, messages: Sequence[Any], otherwise: Observation | None) -> Observation | None:
        """Failing all else the last request of all, since a new conversation often has its tools and prompt."""
        if self._by_message:
            for index in range(len(messages) - 2, max(-1, len(messages) - _LOOK_BACK), -1):
                if found := self._by_message.get(digest_at(messages, index)):
                    return found
        if otherwise is None and self._last:
            return self._last()
        return otherwise
