"""Splits the provider's count of a prompt between its origins.

There is no tokenizer. What a request shares with the one before keeps the tokens that it had there, and the growth in
the provider's count goes to what was added, split by weight.

Providers drop reasoning in silence, and one request seldom shows whether they did. So a conversation with reasoning
is tallied once for each way of treating it, and the tally whose predictions have been best is believed.
"""

from dataclasses import replace

from ..model.cache_rules import CacheRules
from ..safety.names import WITHHELD
from .by_origin import LATER_SYSTEM, OLD_REASONING, REASONING, SYSTEM, TOOLS, OriginRow, Shares
from .tally import KeptReasoning, Tally, Weights, split_growth, split_whole

__all__ = ["Tally", "first_tally", "named_rows", "next_tally", "split_row"]

# The misfit with which each way starts, by whether the model may drop old reasoning.
_HANDICAPS: dict[bool, dict[KeptReasoning, float]] = {
    True: {"this turn's": 0, "all": 1, "none": 8},
    False: {"all": 0, "this turn's": 10, "none": 14},
}


def first_tally(weights: Weights, prompt: int, rules: CacheRules, complete: bool) -> Tally:
    if not _has_reasoning(weights):
        return split_whole(weights, prompt, rules.tool_preamble, complete)
    tallies = []
    for kept, handicap in _HANDICAPS[rules.strips_old_reasoning].items():
        tally = split_whole(_counted(weights, kept), prompt, rules.tool_preamble, complete)
        tallies.append(replace(tally, kept_reasoning=kept, misfit=tally.misfit + handicap))
    return _best(tallies)


def next_tally(weights: Weights, prompt: int, rules: CacheRules, earlier: Tally, answers_unseen: bool) -> Tally:
    if earlier.rivals:
        ways = [earlier, *earlier.rivals]
    elif _has_reasoning(weights):
        handicaps = _HANDICAPS[rules.strips_old_reasoning]
        ways = [replace(earlier, kept_reasoning=kept, misfit=handicap) for kept, handicap in handicaps.items()]
    else:
        return split_growth(weights, prompt, earlier, answers_unseen)
    return _best([split_growth(_counted(weights, way.kept_reasoning), prompt, way, answers_unseen) for way in ways])


def named_rows(tally: Tally, tools: Shares, sections: Shares) -> dict[OriginRow, float]:
    """The rows as a report has them, with tools and system prompt split by name."""
    rows: dict[OriginRow, float] = {}
    for row, tokens in tally.tokens.items():
        for each, part in split_row(row, tokens, tools, sections):
            rows[each] = rows.get(each, 0) + part
    return rows


def split_row(row: OriginRow, tokens: float, tools: Shares, sections: Shares) -> list[tuple[OriginRow, float]]:
    if row == LATER_SYSTEM:
        return [(SYSTEM, tokens)]
    shares = {TOOLS: tools, SYSTEM: sections}.get(row, ())
    total = sum(weight for _, weight in shares)
    if not total:
        return [(row, tokens)]
    return [((row[0], _known(name)), tokens * weight / total) for name, weight in shares if weight]


def _known(name: str) -> str | None:
    return None if name == WITHHELD else name


def _has_reasoning(weights: Weights) -> bool:
    return REASONING in weights or OLD_REASONING in weights


def _counted(weights: Weights, kept: KeptReasoning) -> Weights:
    """The weights with only that reasoning which the provider keeps, as one row."""
    counted = weights.copy()
    old, current = counted.pop(OLD_REASONING, 0), counted.pop(REASONING, 0)
    reasoning = {"all": old + current, "this turn's": current, "none": 0}[kept]
    if reasoning:
        counted[REASONING] = reasoning
    return counted


def _best(tallies: list[Tally]) -> Tally:
    best = min(tallies, key=lambda tally: tally.misfit)
    best.rivals = tuple([tally for tally in tallies if tally is not best])
    return best
