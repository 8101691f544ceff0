"""DeepSeek Harness's messages: what goes to the model, and what their sources say."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..model.change import Category, Rewrite
from ..model.compaction import Failure
from ..model.usage import Usage
from .counts import excluding_cached
from .format import Body, Vocabulary, fields_of

Json = dict[str, Any]

VOCABULARY = Vocabulary(
    calls=["tool-call"], results=["tool-result"], result_id_keys=["toolCallId"], flags=["maxTokens", "reasoningEffort"]
)
_PROJECTIONS = {
    "contextBreakdown": ("systemTokens", "toolsTokens", "messageTokens"),
    "contextPressure": ("projectedTokens", "pressureTokens"),
}
_REFUSALS = (
    "summary is not smaller",
    "summarization truncated",
    "summarization produced no",
    "compaction summary cannot",
)
_OUTSIDE = re.compile(r"(?:~|\$\w+_HOME|\.\.|[A-Za-z]:)?/")

# What a message is, by the kind of its source. The kinds are an open set, and any other is injected context.
_CONVERSATION = ("user", "user-question-reply", "model", "tool", "system-prompt", "compact-checkpoint")
INSTRUCTIONS, SKILLS = "agent-instructions", "skill-catalog"
REWRITES: dict[str, Rewrite] = {"compaction/summary": "compacted", "compaction/prune": "pruned"}  # by event
RUNTIME_CONTEXT, SUMMARY = "runtime-context", "compact-checkpoint"
_EVENT_FORMS = ("notice", "recall", "relay")  # these say that something happened, not how things stand
# The host's own messages that carry the agent's work, or what the user asked for. They are no overhead.
_WORK = frozenset(
    """agent-message cordis-host-runner goal goal-round-driver model-selection plan-mode ptc-mode schedule
    session-reference skill-invocation subagent-report subagent-settled tool-goal tool-jobs tool-registry user-approval
    working-directory""".split()
)
# Only the text of a message says what did not fit the budget for instruction files, and which skill it holds.
_BUDGET = re.compile(
    r"(?:<system-reminder>\n)?Workspace instruction budget (?P<budget>\d{1,12}) bytes: "
    r"(?:omitted (?P<omitted>.+?))?(?:; )?"
    r"(?:truncated (?P<cut>.+) from (?P<size>\d{1,12}) to (?P<kept>\d{1,12}) bytes)?$",
    re.MULTILINE,
)
_BUDGET_REACH = 8_192  # characters: room for a hundred paths
_AFTER_A_FILE = re.compile(r"(?<=\.\w\w), |(?<=\.\w\w\w), ")  # a folder's name may have a comma too
_SKILL = re.compile(r'<skill_content name="([^"\n]{1,200})">\n')
_PRUNED = "[... tool result middle pruned ...]"
# The 0.1 hosts give many messages the kind "plugin", with the plugin's name.
_OLD_PLUGINS = {"compact": "compact-checkpoint", "@deepseek-ai/dsh-system-prompt": "runtime-context"}


class OverBudget(NamedTuple):
    """An instruction file that does not fit. It was left out, unless it has a size."""

    path: str
    budget: int
    size: int | None = None
    kept: int | None = None


def projected_counts(message: Json, projection: str) -> dict[str, int]:
    """The whole numbers that one of the host's projections gives."""
    values = fields_of(fields_of(message.get("projections")).get(projection))
    return {key: values[key] for key in _PROJECTIONS[projection] if type(values.get(key)) is int}


def sent_part(message: Json) -> Json:
    """The message without its id and source, which the model is not sent."""
    sent = message.copy()
    sent.pop("id", None)
    sent.pop("source", None)
    if source_kind(message) == SUMMARY:
        sent["role"] = "summary"
    return sent


def source_kind(message: Json) -> str:
    """As 0.2 names it. A plugin's id is never returned, as it may not be shown."""
    if message.get("role") == "system":
        return "system-prompt"
    source = _source(message)
    kind = source.get("kind")
    if kind == "plugin":
        return _OLD_PLUGINS.get(str(source.get("plugin")), "plugin")
    if type(kind) is not str:
        return "user"
    return "plugin" if kind.startswith("plugin:") else kind  # from a session that a 0.1 host began


def is_from_host(message: Json) -> bool:
    """Whether the host or a plugin added it to the conversation."""
    return source_kind(message) not in _CONVERSATION


def is_plain(message: Json) -> bool:
    """Whether it is an answer, or a tool's result that holds no skill. Nearly all are, so this is quick."""
    kind = _source(message).get("kind")
    return kind == "model" or (kind == "tool" and not next(_texts(message), "").startswith("<skill"))


def is_overhead(message: Json) -> bool:
    """Whether it was injected, and is none of the agent's work."""
    is_work = declared_sender(message)[0] in _WORK or _source(message).get("form") == "relay"
    return is_from_host(message) and not is_work


def declared_sender(message: Json) -> tuple[str, bool]:
    """What a message says of who added it, and whether that is a plugin's name. It is for no report."""
    source = _source(message)
    kind = str(source.get("kind") or "")
    name = source["plugin"] if source.get("plugin") and type(source["plugin"]) is str else kind.removeprefix("plugin:")
    return name, name != kind


def calls_in(message: Json) -> list[tuple[object, object]]:
    """The id and the tool of each call."""
    return [(block.get("id"), block.get("name")) for block in _blocks(message, "tool-call")]


def answered_call(message: Json) -> object:
    return _source(message).get("callId")


def named_sections(message: Json) -> list[tuple[str, str]]:
    pairs = [(each.get("name"), each.get("text")) for each in _objects(_source(message).get("sections"))]
    return [(name, text) for name, text in pairs if type(name) is str and type(text) is str]


def state_owner(message: Json) -> object:
    """For injected context: whose earlier message this one takes the place of. None if it only tells of an event."""
    source = _source(message)
    if message.get("role") == "developer" or source.get("form") in _EVENT_FORMS:
        return None
    return [source.get("kind"), source.get("plugin")]


def sections_within(prompt: str, sections: Sequence[tuple[str, str]]) -> Sequence[tuple[str, str]]:
    """The sections of an older prompt, which the host does not log, from today's.

    If just one of today's is not in it, that one is whatever lay between its neighbours.
    """
    absent = [index for index, (_, text) in enumerate(sections) if text not in prompt]
    if len(absent) != 1:
        return sections
    before, (name, _), after = sections[: absent[0]], sections[absent[0]], sections[absent[0] + 1 :]
    for _, text in before:
        prompt = prompt.lstrip().removeprefix(text.strip())
    for _, text in reversed(after):
        prompt = prompt.rstrip().removesuffix(text.strip())
    return [*before, (name, prompt.strip()), *after]


def plain_text(content: object) -> str:
    return content if type(content) is str else "".join(str(block.get("text", "")) for block in _objects(content))


def is_summary(kind: object, plugin: object) -> bool:
    """By those two fields of a message's source."""
    return kind == "compact-checkpoint" or (kind, plugin) == ("plugin", "compact")


def read_usage(given: Body) -> Usage | None:
    return excluding_cached(given["inputTokens"], given.get("cacheReadTokens"), given.get("cacheWriteTokens"))


def usage_in(answer: Json) -> object:
    """The host's pi-ai adapter leaves a count of 0 out. Through its own adapter, a missing count is unknown."""
    usage = answer.get("usage") or {}
    return {"cacheReadTokens": 0, **fields_of(usage)} if answer.get("adapter") == "pi-ai" else usage


def adapter_of(answer: Json) -> object:
    """Of the data of an `assistant/message` event."""
    found: object = answer
    for key in ("message", "source", "replayState", "response", "kind"):
        found = fields_of(found).get(key)
    return found


def without_prompt(model: object) -> Json:
    """Stands for a request of which only the model and the usage are known."""
    return {"settings": {"model": model}, "header": {}, "messages": []}


def read_totals(given: object) -> Usage | None:
    """The host's `tokenUsage` projection: a session's sums, across restarts."""
    totals = fields_of(given)
    uncached = totals.get("uncachedInputTokens")
    return excluding_cached(uncached, totals.get("cacheReadTokens"), totals.get("cacheWriteTokens"))


def compaction_failure(error: object, provider_failed: bool) -> Failure | None:
    """The host logs only a sentence. These are the words of its own guards."""
    if provider_failed:
        return "provider_error"
    return "refused" if str(error).startswith(_REFUSALS) else None


def instruction_changes(message: Json) -> Iterator[tuple[object, Category, object]]:
    """Each file's path, its category, and its digest or None if it was removed."""
    for change in _objects(_source(message).get("changes")):
        digest = None if change.get("action") == "remove" else [change.get("digest")]
        yield change.get("path") or change.get("scope"), category(str(change.get("path"))), digest


def is_baseline(message: Json) -> bool:
    """Whether it gives all the instruction files that hold from a session's start."""
    return _source(message).get("baseline") is True


def over_budget(message: Json) -> Iterator[OverBudget]:
    for text in _texts(message):
        if found := _BUDGET.match(text[:_BUDGET_REACH]):
            budget = int(found["budget"])
            yield from (OverBudget(path, budget) for path in _AFTER_A_FILE.split(found["omitted"] or "") if path)
            if found["cut"]:
                yield OverBudget(found["cut"], budget, int(found["size"]), int(found["kept"]))


def loaded_skill(message: Json) -> tuple[str, bool] | None:
    """The name of the skill whose text this is, and whether the text is whole."""
    if _source(message).get("kind") in ("tool", "skill-invocation"):
        for text in _texts(message):
            if found := _SKILL.match(text):
                return found[1], _PRUNED not in text
    return None


def invoked_skill(message: Json) -> object:
    """The host's own name for a skill that the user loaded, which its catalog need not list."""
    source = _source(message)
    return source.get("name") if source.get("kind") == "skill-invocation" else None


def skill_names(message: Json) -> list[object] | None:
    """Of a skill catalog. None if it has no list."""
    entries = _source(message).get("entries")
    return [entry.get("name") for entry in _objects(entries)] if type(entries) is list else None


def announced_tools(message: Json) -> list[object]:
    additions = _blocks(message, "tool-addition") if message.get("role") == "developer" else []
    return [block.get("toolName") for block in additions]


def category(path: str) -> Category:
    """The host gives paths in the workspace relative to its root."""
    path = path.replace("\\", "/").removeprefix("./")
    if _OUTSIDE.match(path):
        return "outside-workspace"
    return "workspace-nested" if "/" in path else "workspace-root"


def _texts(message: Json) -> Iterator[str]:
    """The 0.1 hosts have a tool's result one level down."""
    for block in _objects(message.get("content")):
        for each in _objects(block.get("content")) or [block]:
            if type(text := each.get("text")) is str:
                yield text


def _blocks(message: Json, kind: str) -> list[Json]:
    return [block for block in _objects(message.get("content")) if block.get("type") == kind]


def _source(message: Json) -> Json:
    source = message.get("source")
    return source if type(source) is dict else {}


def _objects(items: object) -> list[Json]:
    """A plugin can put anything in a message, so what is not a list of objects counts as empty."""
    return [each for each in items if type(each) is dict] if type(items) is list else []
