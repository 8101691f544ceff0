"""The advisory findings: what a context holds that it need not."""

from ..model.change import Change
from ..model.usage import Usage
from .account.records import RequestUsage, Step
from .by_origin import MEDIA, OriginRow, Repeat, WeightsByOrigin
from .merge import owner_of
from .origins import named_rows
from .tally import Tally

_LARGE_TOKENS = 8_000  # a long file. Less is an ordinary step
_LARGE_SHARE = 0.25  # of the prompt
_TRUNCATED_FROM = 1_000  # tokens
_STANDING_STILL, _GROWING = 0.1, 0.5  # shares of the expected growth, below and above which a count is so
_REPLACED = 0.25  # of what was added. If this much went at the same time, the count says nothing of a cut
_COMPACTED = 0.4  # a count that falls by this share was summarised, and not cut
_HIGHEST_RATE = 0.4  # tokens for a unit of weight; a count above it is of more than the text
_AMPLE_RATE = 0.24  # and a count above this one has room for all of the text
_CUT_ANSWERS = 3  # in a row that end at one total; or one fewer, if the response says that they were cut
_IMPLAUSIBLE_FROM, _WITH_MEDIA = 1_000_000, 20_000_000  # tokens. An hour of video has about a million
_IMPLAUSIBLE_RATE = 2  # tokens for a unit of weight: ten times the usual, and more than one for each byte
_NOT_TEXT = ("media", "reasoning")  # a provider may count these as next to nothing


def new_repeats(by_origin: WeightsByOrigin, earlier: WeightsByOrigin | None) -> list[Repeat]:
    """Those that have gained a copy: one for each origin and name."""
    before = earlier.repeats if earlier else {}
    gained: dict[OriginRow, list[Repeat]] = {}
    for content, repeat in by_origin.recounted.items():
        if content not in before or before[content].count < repeat.count:
            gained.setdefault(repeat.row, []).append(repeat)
    return [each for each in map(_as_one, gained.values()) if each.extra]


def _as_one(repeats: list[Repeat]) -> Repeat:
    """The largest; or, if each is small, their sum, as when a whole history is sent twice."""
    if sizeable := [each for each in repeats if each.extra]:
        return max(sizeable, key=lambda each: each.count * each.weight)
    count = max(each.count for each in repeats)
    extra = sum((each.count - 1) * each.weight for each in repeats)
    return Repeat(repeats[0].row, count, extra // (count - 1))


def repeated_tokens(repeat: Repeat, tally: Tally) -> int:
    """Of the copies after the first."""
    return round(repeat.extra * tally.rate_of(repeat.row))


def large_addition(request: RequestUsage, basis: RequestUsage) -> Change | None:
    if request.tally is None or basis.tally is None:
        return None
    growth = request.tally.prompt - basis.tally.prompt
    if growth < _LARGE_TOKENS or growth < _LARGE_SHARE * request.tally.prompt:
        return None
    grown: dict[OriginRow, float] = {}
    for sign, side, tally in ((1, request, request.tally), (-1, basis, basis.tally)):
        for (origin, name), tokens in named_rows(tally, side.tools, side.sections).items():
            row = origin, owner_of(name) if name and origin == "tools" else name
            grown[row] = grown.get(row, 0) + sign * tokens
    origin, name = max(grown, key=grown.__getitem__)
    return Change("large_addition", origin=origin, name=name, tokens=growth)


def is_implausible(usage: Usage, request: RequestUsage) -> bool:
    """Only where the whole prompt was seen, and was read once."""
    if usage.prompt <= _IMPLAUSIBLE_FROM or usage.sums_rounds or request.server_history or request.server_prefix:
        return False
    return usage.prompt > max(_IMPLAUSIBLE_RATE * request.weight, _WITH_MEDIA if MEDIA in request.weights else 0)


def full_window(request: RequestUsage) -> Change | None:
    """A limit on output cuts answers at one length. A full window cuts them at one total, as the prompt grows."""
    history, usage = request.history, request.usage
    if usage is None or not usage.output:
        return None
    total = usage.prompt + usage.output
    earlier = [each for each in history.totals if abs(sum(each) - total) <= 1 and each[0] != usage.prompt]
    history.totals = (*earlier[1 - _CUT_ANSWERS :], (usage.prompt, usage.output))
    return Change("window_full", tokens=total) if len(history.totals) + usage.cut_by_length >= _CUT_ANSWERS else None


def note_truncation(request: RequestUsage, step: Step, basis: RequestUsage) -> Change | None:
    """Keeps count of the text that was appended while the provider's count stood still."""
    history, usage = request.history, request.usage
    if usage is None or basis.tally is None or request.tally is None:
        return None
    growth = usage.prompt - basis.tally.prompt
    rate = min(_HIGHEST_RATE, basis.tally.rate * (1 + history.uncounted / basis.tally.prompt))
    # A server that drops whole messages has a count that wobbles, so a stall lasts until the count passes its peak.
    if growth > _STANDING_STILL * step.added * rate and not history.stalled:
        return None  # the usual case
    is_replaced = step.dropped > _REPLACED * step.added  # by text that may be of another density
    explained = is_replaced or step.droppable_reasoning or usage.edited_by_server
    if explained or not step.same_route or request.server_history or growth < -_COMPACTED * basis.tally.prompt:
        history.stalled = history.uncounted = 0
        return None
    expected = rate * (_text_weight(request) - _text_weight(basis))
    if growth > _GROWING * expected > 0 and usage.prompt > max(history.prompts, default=0):
        history.stalled = history.uncounted = 0
        return None
    history.stalled = max(0, history.stalled + expected - max(0, growth))
    if history.stalled < max(_TRUNCATED_FROM, _LARGE_SHARE * usage.prompt):
        return None
    if usage.prompt > _AMPLE_RATE * _text_weight(request):
        return None
    history.uncounted = history.stalled
    return Change("prompt_truncated", tokens=round(history.uncounted))


def _text_weight(request: RequestUsage) -> int:
    return sum(weight for (origin, _), weight in request.weights.items() if origin not in _NOT_TEXT)
