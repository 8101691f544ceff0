"""Claude Code's and claude-agent-sdk's transcripts, in which no record holds a whole request.

The format is undocumented: what is read here was found by running versions 2.1.81 and 2.1.358 against a scripted model.
`agent` follows one agent's records and lists each request's parts, which stay in the spool until `store` needs
them. Every answer that was billed has an `assistant` record with its usage. So where a request cannot be put together,
its answer is still counted, and no guess is needed.
"""

from collections.abc import Iterator
from typing import Any

from ....hosts.latest import Latest
from ..readers import PassedOver, plain
from ..readers.values import text
from ..records import LogPlace, Record
from ..spool import Spool
from .agent import Agent

_OF_AN_AGENT = frozenset("user assistant system attachment api-request api-request-shape api-request-blob".split())
# Claude Code's own state, which no request holds.
_HOUSEKEEPING = frozenset(
    """agent-color agent-name agent-setting agent_metadata ai-title api-request-resumed api-request-route atis-latch
    attribution-snapshot call-started content-replacement cost-state custom-title file-history-snapshot last-prompt mode
    permission-mode pr-link progress queue-operation relocated summary tag tools-used worktree-state""".split()
)
_TELLING_KEYS = frozenset(("sessionId", "leafUuid", "messageId"))
_MAX_AGENTS = 8  # followed at once. A file has one, but files may have been joined


class Transcript:
    """Takes one file's records in turn. Gives each call, with the place where it began, once its answer is complete."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._agents = Latest[tuple[str, str | None], Agent](_MAX_AGENTS)
        self._has_begun = False

    def fits(self, record: dict[str, Any]) -> bool:
        kind = text(record.get("type"))
        if kind is None or plain.fits(record):
            return False
        is_known = kind in _OF_AN_AGENT or kind in _HOUSEKEEPING
        self._has_begun |= is_known and not _TELLING_KEYS.isdisjoint(record)
        return self._has_begun

    def take(self, place: LogPlace, record: dict[str, Any]) -> Iterator[Record]:
        kind, session = record["type"], text(record.get("sessionId"))
        if kind in _OF_AN_AGENT and session:
            key = session, text(record.get("agentId"))
            agent = self._agents.get(key) or Agent(*key, self._spool)
            if oldest := self._agents.add(key, agent):
                yield from oldest.finish()
            yield from agent.take(place, record)
        elif kind in _HOUSEKEEPING:
            return
        elif kind.startswith("api-request") or "message" in record:
            yield Record(place, "a record of Claude Code's that may hold a request, but has an unknown shape")
        else:
            yield Record(place, PassedOver("a record of Claude Code's of an unknown type"))

    def finish(self) -> Iterator[Record]:
        for agent in self._agents.values():
            yield from agent.finish()
