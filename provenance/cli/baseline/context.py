"""What differs in the context: the models, the tools, and what a request is made of."""

from collections import Counter
from math import inf

from ...model.change import Origin
from ...model.evidence import Known
from ...model.language import msgid, tr
from ...report.origins import MAX_NAMED
from ...report.phrases import listed, origin_words
from ...report.schema import Account, Summary
from ...safety.names import WITHHELD
from .rows import Table, TableRow, count_row

# Origins are estimates. A smaller change, as a share of that origin and of the whole prompt, may be their noise.
_OF_ITS_OWN, _OF_THE_PROMPT = 0.1, 0.01
_MUCH_LARGER = 1.5  # times; well beyond that noise
_NAMES_SHOWN = 3  # under one origin

Sizes = Counter[tuple[Origin, str | None]]


def context(before: Summary, after: Summary) -> Table:
    old, new = _mean_request(before), _mean_request(after)
    notes, rows = _models(before, after), []
    if old and new:
        notes += _tools(new, old, msgid("Tools added: {names}."), msgid("Tools added, or much larger: {names}."))
        notes += _tools(old, new, msgid("Tools removed: {names}."), msgid("Tools removed, or much smaller: {names}."))
        rows = _origins(old, new)
        if not rows:
            notes.append(tr("No part of the prompt changed much in size."))
    return Table(tr("Tokens in an average request, by origin"), rows, notes)


def _models(before: Summary, after: Summary) -> list[str]:
    if not isinstance(before.models, Known) or not isinstance(after.models, Known):
        return [tr("The baseline does not list its models, so they are not compared.")]
    old, new = before.models.value, after.models.value
    if WITHHELD in old.keys() | new.keys():
        return [tr("A model's name is withheld, so the models are not compared.")]
    if _shares(old) == _shares(new) or not old or not new:
        return []
    return [tr("Requests by model went from {before} to {after}.", before=_by_model(old), after=_by_model(new))]


def _shares(requests: dict[str, int]) -> dict[str, float]:
    """To the nearest tenth, so that one request more or less is no difference."""
    return {model: round(count / max(1, sum(requests.values())), 1) for model, count in requests.items()}


def _by_model(requests: dict[str, int]) -> str:
    return listed([f"{model} ({count:,})" for model, count in Counter(requests).most_common()])


def _mean_request(summary: Summary) -> Sizes:
    """Tokens by origin and name. Origins may cover other requests than the account does, so their shares are used."""
    sizes = Sizes()
    if isinstance(summary.origins, Known) and isinstance(summary.account, Account):
        total = max(1, sum(row.tokens for row in summary.origins.value))
        prompt = summary.account.promptTokens.value / summary.account.requests.value
        for row in summary.origins.value:
            sizes[row.origin, None if row.name == WITHHELD else row.name] += round(prompt * row.tokens / total)
    return sizes


def _names(sizes: Sizes, origin: Origin) -> set[str]:
    return {name for of, name in sizes if of == origin and name}


def _lacks(sizes: Sizes, origin: Origin, name: str) -> bool:
    """Whether it was surely not there. A summary names only an origin's largest parts, and may withhold names."""
    named = _names(sizes, origin)
    return name not in named and ((origin, None) not in sizes or 0 < len(named) < MAX_NAMED)


def _tools(sizes: Sizes, other: Sizes, surely: str, perhaps: str) -> list[str]:
    """Names the tools that the other lacks.

    Where the other has too many tools to name all, one that it does not name is smaller than any that it does.
    """
    named = _names(other, "tools")
    at_most = min((other["tools", name] for name in named), default=inf)
    unnamed = sorted(_names(sizes, "tools") - named)
    lacking = [name for name in unnamed if _lacks(other, "tools", name)]
    large = [name for name in unnamed if name not in lacking and sizes["tools", name] > _MUCH_LARGER * at_most]
    return [tr(line, names=listed(names)) for line, names in ((surely, lacking), (perhaps, large)) if names]


def _origins(old: Sizes, new: Sizes) -> list[TableRow]:
    """Each origin that differs, the largest difference first, with the named parts that explain it."""
    least = _OF_THE_PROMPT * max(old.total(), new.total())

    def differing(parts: dict[str, tuple[int, int]]) -> list[str]:
        gaps = {label: abs(after - before) for label, (before, after) in parts.items()}
        large = [label for label, gap in gaps.items() if gap >= max(least, _OF_ITS_OWN * parts[label][0])]
        return sorted(large, key=lambda label: (-gaps[label], label))

    origins = {origin_words(origin): origin for origin, _ in (*old, *new)}
    totals = {label: (_total(old, origin), _total(new, origin)) for label, origin in origins.items()}
    rows = []
    for label in differing(totals):
        parts = _named_parts(old, new, origins[label])
        if totals[label] not in parts.values():  # or one part is all of it, and says more
            rows.append(count_row(label, *totals[label]))
        rows += [count_row(each, *parts[each]) for each in differing(parts)[:_NAMES_SHOWN]]
    return rows


def _total(sizes: Sizes, origin: Origin) -> int:
    return sum(tokens for (of, _), tokens in sizes.items() if of == origin)


def _named_parts(old: Sizes, new: Sizes, origin: Origin) -> dict[str, tuple[int, int]]:
    """Those whose size is known on both sides."""
    return {
        origin_words(origin, name): (old[origin, name], new[origin, name])
        for name in _names(old, origin) | _names(new, origin)
        if all((origin, name) in sizes or _lacks(sizes, origin, name) for sizes in (old, new))
    }
