"""Chooses the conversations to draw, and fills in the template. Jinja escapes every value but the drawings."""

import base64
import hashlib
from importlib.resources import files
from typing import get_args

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from ...model.evidence import Status, Unavailable
from ...report.account_text import costly_rows
from ...report.phrases import dollars
from ...report.schema import Account, PaidAgain, Summary
from ...report.summary_text import headline, left_out_lines, waste_lines
from ...report.wording import counted, in_short
from ..baseline.comparison import compare
from . import answer
from .colours import Palette
from .figures import figure, name_of
from .recorder import Recording, dearest_first
from .tracks import Track, reason_key

_DEAREST_DRAWN = 4
_FIXES_IN_VIEW = 5  # the rest are folded away


def document(summary: Summary, recording: Recording, baseline: Summary | None = None) -> str:
    account = summary.account
    rows = costly_rows(account)
    palette = Palette(summary, recording.everything.bars)
    ranked = dearest_first(recording.tracks)
    examples = _examples(rows[:_FIXES_IN_VIEW], ranked)
    drawn = _to_draw(ranked, examples)
    fixes = answer.fixes(rows, examples, palette)
    return _render(
        headline=headline(summary),
        gaps=left_out_lines(summary),
        comparison=compare(baseline, summary) if baseline else None,
        fixes=fixes[:_FIXES_IN_VIEW],
        smaller_fixes=fixes[_FIXES_IN_VIEW:],
        findings=answer.findings(summary, rows),
        totals=answer.totals(summary, account) if isinstance(account, Account) else [],
        split=answer.split(account, palette) if isinstance(account, Account) else None,
        price_notes=_price_notes(account) if isinstance(account, Account) else [],
        overview=figure(recording.everything, "all requests", palette) if len(ranked) > len(drawn) else None,
        figures=[figure(track, name_of(track), palette) for track in drawn],
        figure_notes=_figure_notes(summary, recording, len(drawn)),
        sources=answer.sources(summary, palette),
        wastes=waste_lines(summary),
        text=str(summary),
    )


def _examples(rows: list[PaidAgain], ranked: list[Track]) -> dict[str, Track]:
    """For each row, the conversation that paid most for it."""
    examples = {}
    for key in map(reason_key, rows):
        payers = [(track.reasons[key].tokens, track) for track in ranked if key in track.reasons]
        if payers:
            examples[key] = max(payers, key=lambda payer: payer[0])[1]
    return examples


def _to_draw(ranked: list[Track], examples: dict[str, Track]) -> list[Track]:
    wanted = {id(track) for track in (*ranked[:_DEAREST_DRAWN], *examples.values())}
    return [track for track in ranked if id(track) in wanted]


def _price_notes(account: Account) -> list[str]:
    if isinstance(account.cost, Unavailable):
        return [f"The cost is Unavailable. {account.cost.note}"]
    if isinstance(account.outputCost, Unavailable):
        notes = [f"The cost of the output is Unavailable. {account.outputCost.note}"]
    else:
        notes = [f"The prompts cost {dollars(account.cost.value)}, and the output {dollars(account.outputCost.value)}."]
    if account.unpricedTokens:
        notes.append(f"Costs leave out {in_short(account.unpricedTokens.value)} tokens of models that have no price.")
    return notes


def _figure_notes(summary: Summary, recording: Recording, drawn: int) -> list[str]:
    notes = []
    if summary.requests.value and not drawn:
        notes.append("There are no charts: they need each request's usage, with its cache counts.")
    if drawn < len(recording.tracks):
        notes.append(
            f"{drawn} of {summary.conversations.value:,} are drawn: those that paid most twice, "
            "in all or for one cause, and then the largest."
        )
    if recording.dropped_requests:
        dropped = counted(recording.dropped_requests, "request")
        notes.append(f"To make room, the cheapest conversations were dropped ({dropped}). The totals include them.")
    if any(row.cause == "evicted" for row in costly_rows(summary.account)):
        notes.append("An eviction shows only over many requests, so a single request gives it as unexplained.")
    return notes


def _render(**values: object) -> str:
    folder = files(__package__)
    style = folder.joinpath("page.css").read_text(encoding="utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"sentence": _capitalised, "labelled": _labelled}
    template = environment.from_string(folder.joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(values, style=Markup(style), style_hash=style_hash)


def _labelled(text: str) -> Markup:
    """Sets off the labels in a line of the text report."""
    markup = escape(text)
    for label in get_args(Status):
        markup = markup.replace(f"[{label}]", Markup('<span class="label">{}</span>').format(label))
    return markup


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
