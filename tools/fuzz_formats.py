"""Fuzzes the format readers and all that follows them: `python tools/fuzz_formats.py -max_total_time=600`.

For any requests, usage and responses: no error has to be contained, no text comes out, every account adds up, a
request never differs from itself, and its JSON gives the same report as its dicts.
"""

import copy
import json
import logging
import sys

import atheris

with atheris.instrument_imports(include=["provenance"]):
    from provenance import Observer
    from provenance.formats import FORMATS, HostFacts, recognise
    from provenance.formats.table import VOCABULARY
    from provenance.hosts.dsh import plugin
    from provenance.model.price import Price
    from provenance.reduce.reuse.json_spans import read_request
    from provenance.report.schema import Account

SECRET = "a secret"
VALUES = [
    SECRET,
    "",
    '{"b": 1, "a": [2]}',
    "\ud800好 9",
    None,
    True,
    0,
    4000,
    1.5,
    {"type": "ephemeral"},
    "long " * 900,
]
WORDS = """role content type text name arguments input messages tools system instructions model user assistant developer
tool ttl 1h description input_schema defer_loading compaction previous_response_id prompt_cache_options mode extra_body
function_call_output mcp_call item_reference kind changes entries path sections form agent-instructions skill-catalog
contents parts systemInstruction functionDeclarations functionCall functionResponse function_call args response thought
inlineData executableCode toolCall generationConfig thinkingConfig thinkingLevel cachedContent config
modelId toolConfig toolSpec systemTool toolUse toolUseId toolResult json cachePoint reasoningContent reasoningText
redactedContent guardContent inferenceConfig""".split()
WORDS += sorted({word for key, words in vars(VOCABULARY).items() if key not in ("settings", "flags") for word in words})
MODELS = ["claude-sonnet-4-5", "gpt-5.5", "gpt-5.6", "gemini-3-pro", "deepseek-v4", "m"]

COUNTS = [0, 1, 128, 1_000, 4_000, 4_000, 9_000, 200_000, 10**9, 10**12, -1, 1.5, float("nan"), None, True, SECRET]
USAGE_WORDS = """prompt_tokens prompt_tokens_details cached_tokens cache_write_tokens prompt_cache_hit_tokens
input_tokens input_tokens_details input_token_details cache_read cache_creation cache_read_tokens type message
cache_read_input_tokens cache_creation_input_tokens ephemeral_1h_input_tokens iterations server_tool_use ttl 1h
promptTokenCount cachedContentTokenCount inputTokens cacheReadInputTokens cacheWriteInputTokens cacheDetails
provider context_management applied_edits input_transformations thinking_dropped compaction""".split()
# The keys of the prompt or its uncached rest, of what was read, and of what was written.
USAGE_SHAPES = [
    ("prompt_tokens", "cached_tokens", "cache_creation_input_tokens"),
    ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
    ("promptTokenCount", "cachedContentTokenCount", "other"),
    ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
]


class Choices:
    """Makes data from the fuzzer's bytes."""

    def __init__(self, data, words, values):
        self.data, self.words, self.values = data, words, values

    def number(self, largest):
        return self.data.ConsumeIntInRange(0, largest)

    def one_of(self, options):
        return copy.copy(self.data.PickValueInList(options))

    def value(self, depth=0):
        choice = self.number(3 if depth < 5 else 1)
        if choice == 0:
            return self.one_of(self.values)
        if choice == 1:
            return self.one_of(self.words)
        if choice == 2:
            return [self.value(depth + 1) for _ in range(self.number(3))]
        return self.mapping(depth)

    def mapping(self, depth=0):
        return {self.one_of(self.words): self.value(depth + 1) for _ in range(self.number(4))}

    def message(self):
        """Most are well formed on the outside, so that the reading gets further."""
        if self.number(3) == 0:
            return self.mapping()
        blocks = [self.mapping(1) for _ in range(self.number(3))]
        return {"role": self.one_of(["user", "assistant"]), self.one_of(["content", "parts"]): blocks}

    def edit(self, items, make):
        start = len(items) - self.number(len(items))
        items[start : start + self.number(2)] = [make() for _ in range(self.number(3))]

    def usage(self):
        return {key: self.one_of(self.values) for key in self.one_of(USAGE_SHAPES)} | self.mapping()


class Contained(logging.Handler):
    """The guard logs each error that it keeps from the host, bar a refusal."""

    def __init__(self):
        super().__init__()
        self.errors = []

    def emit(self, record):
        error = sys.exception()
        self.errors.append(error or AssertionError(record.getMessage()))


contained = Contained()
logging.getLogger("provenance").addHandler(contained)
logging.getLogger("provenance").setLevel(logging.DEBUG)


def check_text(text):
    if contained.errors:
        raise contained.errors.pop()
    assert SECRET not in text


def check(answer):
    """Takes a report or a summary."""
    check_text(answer.model_dump_json() + str(answer))
    account = answer.account
    if isinstance(account, Account):
        parts = [account.readTokens.value, account.newTokens.value, *(row.tokens for row in account.paidAgain.value)]
        assert min(parts) >= 0 and sum(parts) == account.promptTokens.value, account


def check_origins(report):
    if report.origins.status != "Unavailable" and report.cache.promptTokens.status != "Unavailable":
        tokens = [row.tokens for row in report.origins.value]
        assert min(tokens) >= 0 and sum(tokens) == report.cache.promptTokens.value, report.origins


def body_of(format, model, messages, tools):
    body = {"model": model, FORMATS[format].history_key: messages}
    if format == "gemini":
        return body | {"tools": [{"functionDeclarations": tools}]}
    if format == "bedrock-converse":
        return body | {"toolConfig": {"tools": tools}}
    return body | {"tools": tools}


def through_plugin(request):
    for op in (request, {"op": "report"}, {"op": "command", "input": "all"}):
        check_text(plugin.handle(json.dumps(op | {"agent": 1})))


def fuzz_one(raw):
    data = atheris.FuzzedDataProvider(raw)
    content, counts = Choices(data, WORDS, VALUES), Choices(data, USAGE_WORDS, COUNTS)
    observer, on_wire = (Observer(price=lambda *_: Price(3, 0.3, 3.75, 6), on_request=repr) for _ in range(2))
    format, model = content.one_of(list(FORMATS)), content.one_of(MODELS)
    conversation, host = content.one_of(["c", None]), HostFacts(may_be_subagent=data.ConsumeBool())
    messages, tools, at, only_for_clients = [], [], 0, False
    for _ in range(4):
        content.edit(messages, content.message)
        content.edit(tools, content.mapping)
        body = body_of(format, model, messages, tools) | content.mapping()
        encoded = read_request(json.dumps(body).encode(), FORMATS[format])
        usage, response = counts.usage(), counts.mapping()
        assert recognise(body, usage) == recognise(encoded, usage)
        at += content.one_of([1, 400, 5_000])
        call = observer.observe(conversation, body, format, at=at, host=host)
        twin = on_wire.observe(conversation, encoded, format, at=at, host=host)
        for each in (call, twin):
            each.usage(usage, response=response)
        report = call.report()
        check(report)
        check_origins(report)
        only_for_clients |= format == "gemini" and str in map(type, messages)  # the service takes no bare string
        assert only_for_clients or twin.report() == report
    check(observer.summary())
    check(on_wire.summary())

    through_plugin({"op": "observe", "settings": content.mapping(), "header": {"tools": tools}, "messages": messages})
    plugin.handle('{"op": "forget", "agent": 1}')

    for same in (body, json.loads(json.dumps(body))):
        call = observer.observe("twice", same, format)
        call.usage({})
    assert {finding.value.kind for finding in call.report().findings} <= {"not_observed", "content_repeated"}


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz_one)
    atheris.Fuzz()
