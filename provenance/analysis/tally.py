"""Gives tokens to the rows of one prompt, by their weights and by what the prompt before it had."""

from dataclasses import dataclass
from typing import Literal

from ..model.usage import USUAL_RATE
from .by_origin import ASSISTANT, MEDIA, TOOLS, OriginRow

_DENSE_RATE = 0.28  # a count above this is of more than the text
_PLAUSIBLE = 0.25, 8.0  # how far the rate of what was added may be from that of the rest
_TEXT_SPREAD, _MEDIA_SPREAD = 0.12, 0.35  # the usual error of tokens that are taken from weight, as a share of them
_LEAST_SPREAD = 25  # tokens
_ROUNDS_AWAY = 0.5  # tokens
_WORST_MISFIT = 25.0  # of one request, so that one odd count does not decide

KeptReasoning = Literal["all", "this turn's", "none"]
Weights = dict[OriginRow, int]


@dataclass(slots=True)
class Tally:
    """A prompt's tokens by row."""

    prompt: int
    tokens: dict[OriginRow, float]
    weights: Weights  # of what the provider seems to count
    rate: float  # of its text
    complete: bool  # False if the provider adds content that was never seen here
    kept_reasoning: KeptReasoning = "all"
    misfit: float = 0.0  # the sum of its squared errors so far, each in units of the usual error
    rivals: tuple["Tally", ...] = ()  # with reasoning treated in the other ways

    def rate_of(self, row: OriginRow) -> float:
        weight = self.weights.get(row)
        return self.tokens[row] / weight if weight else self.rate


def split_whole(weights: Weights, prompt: int, tool_preamble: int, complete: bool) -> Tally:
    if not complete:
        return Tally(prompt, {row: weight * USUAL_RATE for row, weight in weights.items()}, weights, USUAL_RATE, False)
    weight, preamble = sum(weights.values()), 0.0
    tokens = dict.fromkeys(weights, 0.0)
    if weights.get(TOOLS):  # only as far as the count has room for it, since the server may be another
        preamble = tokens[TOOLS] = min(tool_preamble, max(0, prompt - weight * _DENSE_RATE))
    _add(tokens, weights, prompt - preamble, USUAL_RATE, is_plausible=True)
    tokens = _scaled(tokens, prompt)
    misfit = _misfit(prompt - preamble - weight * USUAL_RATE, 2 * weight * USUAL_RATE)
    return Tally(prompt, tokens, weights, _text_rate(tokens, weights, preamble), True, misfit=misfit)


def split_growth(weights: Weights, prompt: int, earlier: Tally, answers_unseen: bool) -> Tally:
    """`answers_unseen`: the provider holds the history, so its count also grows by its own last answer."""
    tokens, added = _carried(weights, earlier)
    carried = sum(tokens.values())
    growth, expected = prompt - carried, sum(added.values()) * earlier.rate
    misfit = earlier.misfit
    if answers_unseen:
        _add_with_unseen_answer(tokens, added, growth, earlier.rate)
    else:
        misfit += _misfit(growth - expected, expected + abs(earlier.prompt - carried))
        _add(tokens, added, growth, earlier.rate, _PLAUSIBLE[0] * expected <= growth <= _PLAUSIBLE[1] * expected)
    tokens = _scaled(tokens, prompt)
    rate = _text_rate(tokens, weights) if earlier.complete and not answers_unseen else earlier.rate
    return Tally(prompt, tokens, weights, rate, earlier.complete, earlier.kept_reasoning, misfit)


def _misfit(error: float, estimated: float) -> float:
    misfit = error / (_TEXT_SPREAD * estimated + _LEAST_SPREAD)
    return min(_WORST_MISFIT, misfit * misfit)


def _scaled(tokens: dict[OriginRow, float], prompt: int) -> dict[OriginRow, float]:
    total = sum(tokens.values())
    if abs(total - prompt) <= _ROUNDS_AWAY or not total:
        return tokens
    return {row: count * prompt / total for row, count in tokens.items()}


def _text_rate(tokens: dict[OriginRow, float], weights: Weights, preamble: float = 0) -> float:
    weight = sum(weights.values()) - weights.get(MEDIA, 0)
    return (sum(tokens.values()) - tokens.get(MEDIA, 0) - preamble) / weight if weight else USUAL_RATE


def _carried(weights: Weights, earlier: Tally) -> tuple[dict[OriginRow, float], Weights]:
    """The tokens that each row brings from the earlier request, and the weight that it has gained."""
    tokens = earlier.tokens.copy()
    added: Weights = {}
    for row, weight in weights.items():
        before = earlier.weights.get(row, 0)
        if weight > before:
            added[row] = weight - before
            tokens.setdefault(row, 0)
        elif weight < before:
            tokens[row] *= weight / before
    if tokens.keys() != weights.keys():  # a row has gone, or weighs nothing
        tokens = {row: tokens.get(row, 0) for row in weights}
    return tokens, added


def _add(tokens: dict[OriginRow, float], added: Weights, growth: float, rate: float, is_plausible: bool) -> None:
    """If the growth is not plausible, something else moved the count, and all rows are scaled to it afterwards."""
    text = sum(added.values()) - added.get(MEDIA, 0)
    if added.get(MEDIA):
        media = _media_tokens(added[MEDIA] * USUAL_RATE, text * rate, growth)
        tokens[MEDIA] += media
        growth -= media
        is_plausible = growth > 0
    if text and is_plausible:
        rate = growth / text
    for row, weight in added.items():
        if row != MEDIA:
            tokens[row] += weight * rate


def _media_tokens(media: float, text: float, growth: float) -> float:
    """Both estimates are off, and each takes a part of the error by how unsure it is."""
    of_media, of_text = (_MEDIA_SPREAD * media) ** 2, (_TEXT_SPREAD * text) ** 2
    estimate = media + (growth - media - text) * of_media / (of_media + of_text)
    return max(0.0, min(estimate, growth - text / 2))


def _add_with_unseen_answer(tokens: dict[OriginRow, float], added: Weights, growth: float, rate: float) -> None:
    """Gives other rows the usual rate, and the answer the rest of the growth."""
    for row, weight in added.items():
        if row != ASSISTANT:
            tokens[row] += weight * rate
            growth -= weight * rate
    tokens[ASSISTANT] = tokens.get(ASSISTANT, 0) + max(0.0, growth)
