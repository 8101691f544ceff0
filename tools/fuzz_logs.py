"""Fuzzes `provenance explain` with damaged logs of every kind: `python tools/fuzz_logs.py [SECONDS] [SEED]`.

Random bytes rarely get past a JSON parser, so this starts from the tests' sound logs and swaps values, drops keys and
cuts bytes. No input may raise, print a marker, give an account that does not add up, or make the observer fail.
"""

import contextlib
import copy
import gzip
import io
import json
import logging
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
import zlib
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parent.parent))
from provenance.cli import main
from tests.cli.explain import test_readers as readers
from tests.cli.explain import test_spans
from tests.cli.explain import test_transcripts as transcripts
from tests.cli.explain.logs import claude, clock_log, gpt, lines

SECRET = "PRIVATE words"
JUNK = [None, True, 0, -1, 1.5, 1e308, 10**400, float("nan"), "", SECRET, "\ud800", "{", "[]", "http://[", "1e999"]
JUNK += [[], {}, [None], [[]], [{}], {"role": []}, {"usage": SECRET}, [{"role": "user", "parts": [{"type": []}]}]]
BODY = "data/0_input.json.gz"  # as Bedrock keeps a large one apart
WRAPPERS = [
    "INFO:root:{}".format,
    "2026-01-01T00:00:00Z stdout F {}".format,
    "app-1  | 2026-01-01T00:00:00Z {}".format,
    lambda line: lines({"log": line[at : at + 4_000]} for at in range(0, len(line), 4_000)),
]


def seeds():
    """Each is a list of records."""
    log = clock_log(claude)
    found = [log, clock_log(gpt), [item["request"] | {"usage": item["usage"]} for item in log]]
    for name, write in readers.WRITERS.items():
        if name != "VCR":
            found.append(records_in(write(log)))
    for writers in readers.BATCHES.values():
        found.append([write(str(number), item) for write in writers for number, item in enumerate(log)])
    spans = readers.spans(ticking=True)
    found.append([json.loads(span.to_json()) for span in spans])
    found.append([{"resourceSpans": [{"scopeSpans": [{"spans": [readers.otlp(span) for span in spans]}]}]}])
    found += [[write(*each) for each in readers.interactions(streamed=False)] for write in readers.EXCHANGES.values()]
    found.append([spelt_out(number, item) for number, item in enumerate(clock_log(gpt))])
    found += [[each for item in clock_log(gpt) for each in write(item)] for write in test_spans.SPANS]
    found.append([readers.invocation(item, {}) | {"input": {"inputBodyS3Path": f"s3://b/{BODY}"}} for item in log])
    found += batches_of_clouds(log)
    found.append([{"requests": [{"custom_id": "1", "params": item["request"]} for item in log]}])
    found.append([readers.LANGFUSE, readers.raised("BadRequestError"), readers.answered({"status_code": 529}), *log])
    for has_requests in (True, False):
        _, agents = transcripts.day(has_requests)
        agents[0].compact().step()
        found += [[record for agent in agents for record in agent.records]] * 3  # as they have the most to go wrong
    return found


def batches_of_clouds(log):
    """Bedrock's and Vertex AI's, each with its input and its results."""
    bedrock = [{"recordId": "1", "modelInput": item["request"]} for item in log]
    vertex = [{"request": item["request"]} for item in log]
    answers = [readers.message(item) for item in log]
    return [
        bedrock + [each | {"modelOutput": answer} for each, answer in zip(bedrock, answers, strict=True)],
        vertex
        + [each | {"processed_time": 1, "response": answer} for each, answer in zip(vertex, answers, strict=True)],
    ]


def spelt_out(number, item):
    """An OpenInference span of a framework."""
    attributes = {"openinference.span.kind": "LLM", "llm.token_count.prompt": item["usage"]["prompt_tokens"]}
    attributes["llm.tools.0.tool.json_schema"] = json.dumps(item["request"]["tools"][0])
    attributes["llm.invocation_parameters"] = '{"model": "gpt-5"}'
    for index, message in enumerate(item["request"]["messages"]):
        fields = {"role": message["role"], "contents.0.message_content.text": message["content"]}
        fields["tool_calls.0.tool_call.function.name"] = "read"
        attributes |= {f"llm.input_messages.{index}.message.{key}": value for key, value in fields.items()}
    return {"name": str(number % 2), "start_time": item["at"], "end_time": item["at"] + 99, "attributes": attributes}


def records_in(text):
    try:
        return [json.loads(text)]
    except ValueError:
        return [json.loads(line) for line in text.splitlines()]


def damaged(value, rng):
    """With one change somewhere inside, also within JSON that is held as a string."""
    if isinstance(value, str) and value.startswith(("{", "[")) and rng.random() < 0.8:
        with contextlib.suppress(ValueError):
            return json.dumps(damaged(json.loads(value), rng))
    if not isinstance(value, dict | list) or not value or rng.random() < 0.12:
        return rng.choice(JUNK)
    value = copy.copy(value)
    key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = damaged(value[key], rng)
    return value


def written(records, rng):
    if isinstance(records[0], dict) and "interactions" in records[0] and rng.random() < 0.3:
        text = yaml.safe_dump(records[0])
    else:
        text = lines(records) if rng.random() < 0.8 else json.dumps(records, indent=1)
    if rng.random() < 0.2:
        text = "".join(map(rng.choice(WRAPPERS), text.splitlines(keepends=True)))
    content = text.encode(errors="backslashreplace")
    if rng.random() < 0.1:
        content = gzip.compress(content, 1)
    if rng.random() < 0.2:
        cut = rng.randrange(len(content))
        content = content[:cut] + rng.randbytes(rng.randrange(3)) + content[cut + rng.choice((1, 9, 9_999)) :]
    return content


def check(path, flags):
    paths = [str(path), str(path.parent / BODY)]
    out, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        statuses = [main(["explain", *paths, "--summary", "--json"])]
        summary = out.getvalue()
        statuses.append(main(["explain", *paths, *flags]))
    assert statuses in ([0, 0], [1, 1]) and SECRET not in out.getvalue() + errors.getvalue()
    account = json.loads(summary)["account"] if summary else {}
    if "paidAgain" in account:
        again = sum(row["tokens"] for row in account["paidAgain"]["value"])
        assert (
            account["promptTokens"]["value"] == account["readTokens"]["value"] + account["newTokens"]["value"] + again
        )


class Failures(logging.Handler):
    """The observer contains its own errors, and only logs them."""

    def emit(self, record):
        if record.args == (zlib.error.__name__,):
            return  # a body that is not as its content-encoding says is read as it is
        traceback.print_stack(file=sys.__stderr__)
        raise SystemExit(f"the observer failed: {record.getMessage()}")


def run(seconds=60, seed=0):
    log = logging.getLogger("provenance")
    log.setLevel(logging.DEBUG)
    log.addHandler(Failures())
    rng, sound, count = random.Random(seed), seeds(), 0
    path = Path(tempfile.mkdtemp(), "log")
    (path.parent / BODY).parent.mkdir()
    (path.parent / BODY).write_bytes(gzip.compress(json.dumps(claude(1)).encode()))
    print(f"The input that fails stays in {path}")
    end = time.process_time() + seconds
    while time.process_time() < end:
        records = list(rng.choice(sound))
        for _ in range(rng.randint(1, max(5, len(records) // 4))):
            index = rng.randrange(len(records))
            records[index] = damaged(records[index], rng)
        if rng.random() < 0.3:
            rng.shuffle(records)
        path.write_bytes(written(records, rng))
        check(path, rng.choice([(), (), ("--all",), ("--html", os.devnull)]))
        count += 1
    shutil.rmtree(path.parent)
    print(f"{count:,} logs, no failure")


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
