"""All that runs under one conversation id: the main agent, and its subagents and side calls."""

from collections import OrderedDict

from ...analysis.agents import has_same_tools
from ...model.message import ANSWER_ROLES
from ...model.observation import Observation
from ...safety.fingerprint import Sealed
from ..conversation import Conversation
from .pool import Pool
from .unnamed import has_answer

_SHORT_PROMPT = 200  # the weight below which a difference in length says nothing


class Lifetime:
    """An adapter may tie its own tables to this. It holds nothing, and goes when the conversation does."""


class Family(Sealed):
    __slots__ = ("last_used", "lifetime", "main", "matched", "named", "shared")

    def __init__(self, main: Conversation) -> None:
        self.main = main
        self.named = OrderedDict[bytes, Conversation]()  # branches that the hook names, by that name's fingerprint
        self.matched: Pool | None = None  # the others, once there are any
        self.lifetime = Lifetime()
        self.last_used = 0
        self.shared = False  # its id may stand for several users

    def conversations(self) -> list[Conversation]:
        return [self.main, *self.named.values(), *(self.matched.conversations() if self.matched else ())]

    def member(self, branch: bytes | None) -> Conversation | None:
        return self.main if branch is None else self.named.get(branch)

    def is_other_agent(self, new: Observation) -> bool:
        """Whether a request is a subagent's or a side call, where the hook does not say."""
        kept = self.main.turns
        if not kept or any(_has_same_prompt(turn.observation, new) for turn in kept):
            return False
        branches = self.matched.conversations() if self.matched else []
        if any(each.current and _is_same_caller(each.current.observation, new) for each in branches):
            return True
        main = kept[0].observation
        if new.server_history is not None:
            return False
        if _goes_on_from(main, new):
            # Unless it began in a branch, and shares a tool call with the main history by chance.
            first = new.messages.items[0].identity
            began_in_main = any(message.identity == first for message in main.messages.items)
            return not began_in_main and any(each.history and each.history[0].identity == first for each in branches)
        return not (has_same_tools(main, new) and _may_have_become(main, new))

    def began_with_a_side_call(self, new: Observation) -> bool:
        """Whether the agent that came first, such as a guardrail, should make way for this one as the main agent."""
        if self.matched or self.main.current is None:
            return False
        first = self.main.current.observation
        if first.tools.items or has_answer(first.messages.items):
            return False
        return bool(new.tools.items) or new.prompt.weight > first.prompt.weight

    def doubtful_branches(self) -> int:
        """How many may be the main agent after all, with its history folded into its prompt."""
        if self.matched is None or self.main.current is None:
            return 0
        main = self.main.current.observation
        later = [each.current for each in self.matched.conversations() if each.started > self.main.last_used]
        requests = [turn.observation for turn in later if turn]
        return sum(_may_have_folded(main, each) for each in requests)


def _may_have_folded(main: Observation, new: Observation) -> bool:
    """Its tools may change in the same step, as when it gains one to search what was folded away."""
    if new.prompt.weight <= main.prompt.weight:
        return False
    return has_same_tools(main, new) or new.prompt.begins_with(main.prompt)


def _has_same_prompt(old: Observation, new: Observation) -> bool:
    """But for digits, dates and tags."""
    return old.prompt.likeness.ignoring_hex == new.prompt.likeness.ignoring_hex


def _is_same_caller(old: Observation, new: Observation) -> bool:
    return _has_same_prompt(old, new) and old.settings.model_identity == new.settings.model_identity


def _goes_on_from(main: Observation, new: Observation) -> bool:
    """A guardrail is given the user's question too, but has neither tools nor an earlier answer.

    A subagent is given the same instructions and reminders as the main agent.
    """
    if not (has_answer(new.messages.items) or (main.tools.items and new.tools.items)):
        return False
    history = main.messages.items
    questions = [message for message in history if message.origin == "user"]
    in_main = {message.identity for message in history if message.role in ANSWER_ROLES} - {0}
    in_main.update(message.identity for message in questions[-1:])
    return any(message.identity in in_main for message in new.messages.items)


def _may_have_become(main: Observation, new: Observation) -> bool:
    """Whether one agent could have both prompts. It may fold its history into its prompt, and so make it far longer."""
    before, after = main.prompt, new.prompt
    if after.begins_with(before) or after.resembles(before):
        return True
    if before.weight > 2 * after.weight + _SHORT_PROMPT:
        return False
    return bool(new.tools.items) or after.weight <= 2 * before.weight + _SHORT_PROMPT
