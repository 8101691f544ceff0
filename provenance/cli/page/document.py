"""Chooses the conversations to draw, and fills in the template. Jinja escapes every value but the drawings."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from typing import get_args

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from ...model.evidence import Status, Unavailable
from ...model.language import msgid, tr
from ...report.account_text import bill_sentences, costly_rows
from ...report.phrases import capitalised, counted
from ...report.schema import Account, Summary
from ...report.summary_text import headline, left_out_lines, models_line, waste_lines
from ..baseline.comparison import compare
from . import answer
from .colours import Palette
from .figures import figure, name_of
from .recorder import Recorder, dearest_first
from .tracks import Track, reason_key

_DEAREST_DRAWN = 4
_FIXES_IN_VIEW = 3  # the rest are folded away
_SOME_DRAWN = msgid(
    "{drawn} of {n:,} are drawn: those that paid most twice, in all or for one cause, and then the largest."
)
_WITH_SHARING = msgid(
    "A figure here includes what the conversation could have shared with others. Its own report leaves that out."
)
_DROPPED = msgid("To make room, the cheapest conversations were dropped ({dropped}). The totals include them.")


def document(summary: Summary, recorder: Recorder, baseline: Summary | None = None) -> str:
    account = summary.account
    rows = costly_rows(account)
    palette = Palette(summary, recorder.everything.bars)
    ranked = dearest_first(recorder.tracks.values())
    examples = {key: _paid_most(key, ranked) for key in map(reason_key, rows[:_FIXES_IN_VIEW])}
    wanted = {track.conversation for track in (*ranked[:_DEAREST_DRAWN], *examples.values()) if track}
    drawn = [track for track in ranked if track.conversation in wanted]
    fixes = [answer.fix(row, examples.get(reason_key(row)), palette) for row in rows]
    return _render(
        headline=headline(summary),
        gaps=left_out_lines(summary),
        models=models_line(summary),
        comparison=compare(baseline, summary) if baseline else None,
        fixes=fixes[:_FIXES_IN_VIEW],
        smaller_fixes=fixes[_FIXES_IN_VIEW:],
        findings=list(answer.findings(summary)),
        totals=answer.totals(summary, account) if isinstance(account, Account) else [],
        split=answer.split(account, palette) if isinstance(account, Account) else None,
        price_notes=_price_notes(account) if isinstance(account, Account) else [],
        overview=figure(recorder.everything, tr("all requests"), palette) if len(ranked) > len(drawn) else None,
        figures=[figure(track, name_of(track), palette) for track in drawn],
        figure_notes=list(_figure_notes(summary, recorder, len(drawn))),
        sources=list(answer.sources(summary, palette)),
        wastes=waste_lines(summary),
        text=str(summary),
    )


def _paid_most(key: str, ranked: list[Track]) -> Track | None:
    payers = (track for track in ranked if key in track.reasons)
    return max(payers, key=lambda track: track.reasons[key].tokens, default=None)


def _price_notes(account: Account) -> list[str]:
    if isinstance(account.cost, Unavailable):
        return [tr("The cost is Unavailable."), tr(account.cost.note)]
    if isinstance(account.outputCost, Unavailable):
        return [*bill_sentences(account), tr("The cost of the output is Unavailable."), tr(account.outputCost.note)]
    return bill_sentences(account)


def _figure_notes(summary: Summary, recorder: Recorder, drawn: int) -> Iterator[str]:
    if summary.requests.value and not drawn:
        yield tr("There are no charts: they need each request's usage, with its cache counts.")
    if drawn < len(recorder.tracks):
        yield tr(_SOME_DRAWN, drawn=drawn, n=summary.conversations.value)
    if drawn and summary.conversations.value > 1:
        yield tr(_WITH_SHARING)
    if recorder.dropped_requests:
        yield tr(_DROPPED, dropped=counted(recorder.dropped_requests, "request"))
    if any(row.cause == "evicted" for row in costly_rows(summary.account)):
        yield tr("An eviction shows only over many requests, so a single request gives it as unexplained.")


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
