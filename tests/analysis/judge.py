"""Plays simulated traffic to an observer, and holds its account against the simulator's truth.

python -m tests.analysis.judge ROUNDS [SEED] [--no-ids] [--tokenizer NAME]

A round is every scenario on every platform that it fits. A tokenizer of Hugging Face's needs the package `tokenizers`.
"""

import argparse
import random
from collections import Counter
from functools import lru_cache
from itertools import dropwhile

from provenance import Observer
from provenance.formats import HostFacts
from tests.simulator.faults import FAULTS
from tests.simulator.healthy import HEALTHY
from tests.simulator.platforms import PLATFORMS
from tests.simulator.traffic import Traffic

HARMLESS = ("rounding", "below_minimum")
SUMMARY_ONLY = ("not_shared", "concurrent", "evicted")
_ALARMS = ("cache_missed", "not_observed", "prompt_truncated", "window_full", "count_implausible")
_ROUNDING = 256
_UNKNOWN_STEP = 2_048
_WORTH_FINDING = 1_000  # a fault that happened to cost fewer tokens is not judged


def generate(scenario, platform, seed, with_ids=True, **options):
    traffic = Traffic(random.Random(f"{seed} {scenario.__name__} {platform}"), PLATFORMS[platform], **options)
    scenario(traffic)
    traffic.named &= with_ids
    return traffic


def play(traffic, exchanges=None, **options):
    observer, platform = Observer(**options), traffic.platform
    for each in traffic.exchanges if exchanges is None else exchanges:
        model = platform.model if platform.format == "gemini" else None
        host = HostFacts(provider=platform.provider, model=model, betas=each.headers.get("anthropic-beta"))
        name = each.conversation if traffic.named else None
        call = observer.observe(name, each.body, platform.format, at=each.at, host=host)
        if each.usage is not None:
            call.usage(each.usage, response=each.response, at=each.at + 1)
    return observer


def rows_of(view):
    """The rows of a report's or a summary's account, once it is seen to add up."""
    account = view.model_dump(mode="json")["account"]
    if account.get("status") == "Unavailable":
        return []
    rows = account["paidAgain"]["value"]
    prompt, read, new = (account[key]["value"] for key in ("promptTokens", "readTokens", "newTokens"))
    assert prompt == read + new + sum(row["tokens"] for row in rows), account
    assert new >= 0, account
    assert all(row["tokens"] > 0 for row in rows), account
    return rows


def false_alarms(traffic):
    observer, alarms = play(traffic), []
    for view in [observer.summary(), *observer.reports()]:
        alarms += [row for row in rows_of(view) if row["cause"] not in HARMLESS]
        findings = [each["value"] for each in view.model_dump(mode="json")["findings"]]
        alarms += [each for each in findings if each["kind"] in _ALARMS]
    return alarms


def true_cost(fault, traffic):
    """What the flagged requests paid again, less what is by definition rounding or too short to cache."""
    options = traffic.platform.options
    slack = _ROUNDING
    if fault.cause in ("expired", "routing", "cache_off", "evicted", "unexplained"):  # nothing broke the prefix
        slack = (
            _UNKNOWN_STEP if traffic.platform.provider in ("other", "deepseek") else max(slack, options.get("step", 0))
        )
    counted = traffic.exchanges
    if options.get("zeros_left_out") and fault.cause not in SUMMARY_ONLY:  # silence is 0 only after the first read
        counted = dropwhile(lambda each: not each.truth.read, counted)
    hit = [each.truth for each in counted if each.faulty]
    minimum = 0 if fault.cause == "below_minimum" else options.get("minimum", 1_024)
    return sum(each.paid_again for each in hit if each.paid_again > slack and each.repeated >= minimum)


def diagnose(fault, traffic):
    """One of right, wrong cause, wrong change, wrong tokens, too cheap or no counts; and the rows."""
    truth = true_cost(fault, traffic)
    observer = play(traffic)
    view = observer.summary() if fault.cause in SUMMARY_ONLY or not traffic.named else observer.report("main")
    rows = [row for row in rows_of(view) if row["cause"] == fault.cause or row["cause"] not in HARMLESS]
    if traffic.cache_is_silent:
        return "no counts" if not rows_of(view) else "wrong cause", rows
    if truth < _WORTH_FINDING:
        return "too cheap", rows
    causes = Counter()
    for row in rows:
        causes[row["cause"]] += row["tokens"]
    if not rows or causes.most_common(1)[0][0] != fault.cause:
        return "wrong cause", rows
    top = next(row for row in rows if row["cause"] == fault.cause)
    if fault.by and top.get("by", {}).get("kind") not in fault.by:
        return "wrong change", rows
    return "right" if abs(causes[fault.cause] - truth) <= truth / 10 else "wrong tokens", rows


def platforms_for(fault):
    return [name for name, platform in PLATFORMS.items() if fault.where(platform)]


def real_tokenizer(name):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(name).compile()
    return lru_cache(4_096)(lambda text: tuple(tokenizer.encode(text, add_special_tokens=False).ids))


def measure(seeds, only, **options):
    totals = Counter()
    for scenario in [each for each in HEALTHY if only in each.__name__ or only == "healthy"]:
        cases = [(name, seed) for name in PLATFORMS for seed in seeds]
        failed = [case for case in cases if false_alarms(generate(scenario, *case, **options))]
        totals.update({"quiet": len(cases) - len(failed), "false alarm": len(failed)})
        print(f"{scenario.__name__}: {len(failed)} false alarms in {len(cases)}", *failed[:4])
    for fault in [each for each in FAULTS if only in each.plant.__name__ or only == "faults"]:
        cases = [(name, seed) for name in platforms_for(fault) for seed in seeds]
        results = {case: diagnose(fault, generate(fault.plant, *case, **options))[0] for case in cases}
        totals.update(results.values())
        wrong = [case for case, result in results.items() if result.startswith("wrong")]
        print(f"{fault.plant.__name__}: {dict(Counter(results.values()))}", *wrong[:4])
    print(dict(totals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("rounds", type=int)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--no-ids", action="store_true")
    parser.add_argument("--tokenizer", type=real_tokenizer)
    parser.add_argument("--only", default="", help="healthy, faults, or a part of a scenario's name")
    given = parser.parse_args()
    tokenizer = {"tokenize": given.tokenizer} if given.tokenizer else {}
    measure(range(given.seed, given.seed + given.rounds), given.only, with_ids=not given.no_ids, **tokenizer)
