"""Chooses the conversations to draw, and fills in the template. Jinja escapes every value but the drawings."""

import base64
import hashlib
from importlib.resources import files
from typing import get_args

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from ...model.evidence import Status, Unavailable
from ...model.language import tr
from ...report.account_text import bill_sentences, costly_rows
from ...report.phrases import capitalised, counted
from ...report.schema import Account, PaidAgain, Summary
from ...report.summary_text import headline, left_out_lines, models_line, waste_lines
from ..baseline.comparison import compare
from . import answer
from .colours import Palette
from .figures import figure, name_of
from .recorder import Recording, dearest_first
from .tracks import Track, reason_key

_DEAREST_DRAWN = 4
_FIXES_IN_VIEW = 3  # the rest are folded away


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
        models=models_line(summary),
        comparison=compare(baseline, summary) if baseline else None,
        fixes=fixes[:_FIXES_IN_VIEW],
        smaller_fixes=fixes[_FIXES_IN_VIEW:],
        findings=answer.findings(summary, rows),
        totals=answer.totals(summary, account) if isinstance(account, Account) else [],
        split=answer.split(account, palette) if isinstance(account, Account) else None,
        price_notes=_price_notes(account) if isinstance(account, Account) else [],
        overview=figure(recording.everything, tr("all requests"), palette) if len(ranked) > len(drawn) else None,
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
        return [tr("The cost is Unavailable."), tr(account.cost.note)]
    if isinstance(account.outputCost, Unavailable):
        return [*bill_sentences(account), tr("The cost of the output is Unavailable."), tr(account.outputCost.note)]
    return bill_sentences(account)


def _figure_notes(summary: Summary, recording: Recording, drawn: int) -> list[str]:
    notes = []
    if summary.requests.value and not drawn:
        notes.append(tr("There are no charts: they need each request's usage, with its cache counts."))
    if drawn < len(recording.tracks):
        notes.append(
            tr(
                "{drawn} of {n:,} are drawn: those that paid most twice, "
                "in all or for one cause, and then the largest.",
                drawn=drawn,
                n=summary.conversations.value,
            )
        )
    if drawn and summary.conversations.value > 1:
        notes.append(
            tr(
                "A figure here includes what the conversation could have shared with others. "
                "Its own report leaves that out."
            )
        )
    if recording.dropped_requests:
        dropped = counted(recording.dropped_requests, "request")
        notes.append(
            tr(
                "To make room, the cheapest conversations were dropped ({dropped}). The totals include them.",
                dropped=dropped,
            )
        )
    if any(row.cause == "evicted" for row in costly_rows(summary.account)):
        notes.append(tr("An eviction shows only over many requests, so a single request gives it as unexplained."))
    return notes


def _render(**values: object) -> str:
    folder = files(__package__)
    style = folder.joinpath("page.css").read_text(encoding="utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"sentence": capitalised, "labelled": _labelled}
    template = environment.from_string(folder.joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(values, tr=tr, style=Markup(style), style_hash=style_hash)


def _labelled(text: str) -> Markup:
    """Sets off the labels in a line of the text report."""
    markup = escape(text)
    for label in get_args(Status):
        markup = markup.replace(f"[{label}]", Markup('<span class="label">{}</span>').format(label))
    return markup
