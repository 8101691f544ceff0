"""`provenance dsh history`: the account of the sessions that the host has stored. It starts no host.

`files.py` reads the logs, and `replay.py` rebuilds their requests. What is printed here comes from reports, and from
the name of each session's folder.
"""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ....hosts.dsh.advice import Advice
from ....hosts.dsh.problems import costs, in_order, overhead
from ....model.language import msgid, tr, trn
from ....observer import Observer
from ....report.account_text import costly_rows
from ....report.fields import StoredSession
from ....report.phrases import commas, counted, dollars, in_short, percent
from ....report.schema import Account, Summary
from ....report.summary_text import summary_text
from ... import CommandError, page, printable, say
from ...money import NO_PRICES, price_function
from ..profile import dsh_home
from .files import Damaged, Session, logs_in, session_in
from .replay import replay

_SHOWN = 10  # sessions in the text
_DAY = 86_400
_NOT_STORED = msgid("The host stores neither plugins' own model calls nor sections' names. /provenance has both.")


@dataclass
class Spending:
    """Of a session with its subagents."""

    session: Session
    conversation: int
    account: Account
    cause: str | None  # the dearest, as a sentence


def history(options: Namespace) -> int:
    if options.html is not None:
        page.check(options.html)
    folder, recorder, price = dsh_home() / "sessions", page.recorder_for(options.html), price_function(options.prices)
    observer = Observer(names=not options.no_names, price=price, on_request=recorder)
    now = int(time.time())  # whole, so that no number of days is too large
    since = 0 if options.days is None else max(0, now - options.days * _DAY)
    spendings = _dearest_first(list(_spendings(observer, folder, since)))
    if not spendings:
        period = "" if options.days is None else f" in the last {counted(options.days, 'day')}"
        raise CommandError(f"no session in {folder} has a request with token counts{period}")

    summary = observer.summary()
    if recorder:
        page.write_page(options.html, summary, recorder)
    if options.json:
        sessions = [StoredSession(conversation=each.conversation, account=each.account) for each in spendings]
        print(summary.model_copy(update={"sessions": sessions}).model_dump_json())
    else:
        print(_answer(summary), "", *_sessions(spendings), "", tr(_NOT_STORED), sep="\n")
        if price is None:
            say(tr(NO_PRICES))
    return 0


def _spendings(observer: Observer, folder: Path, since: float) -> Iterator[Spending]:
    """Has one session and its subagents in memory at a time."""
    sessions = []
    for log in logs_in(folder):
        with _passed_over_if_damaged(observer, log):
            if not log.exists() or log.stat().st_mtime >= since:
                sessions.append(session_in(log))
    for root, *children in _families(sessions):
        for session in (root, *children):
            with _passed_over_if_damaged(observer, session.log):
                replay(observer, session, None if session is root else root, since)
        report = observer.report(root)
        if isinstance(report.account, Account) and report.conversation:
            problems = in_order(list(costs(report, Advice(), str)))
            yield Spending(root, report.conversation, report.account, problems[0].headline if problems else None)
        for session in (root, *children):
            observer.forget(session)


@contextmanager
def _passed_over_if_damaged(observer: Observer, log: Path) -> Iterator[None]:
    try:
        yield
    except Damaged as why:
        observer.note_missing("record")
        say(f"provenance: passed over session {printable(log.parent.name)}, as {why}: {printable(log)}")


def _families(sessions: list[Session]) -> list[list[Session]]:
    """Each session with its descendants. A parent is older than its children, so it has been seen by then."""
    families: list[list[Session]] = []
    family_of: dict[str | None, list[Session]] = {}
    for session in sorted(sessions, key=lambda each: each.created):
        family = family_of[session.id] = family_of.get(session.parent, [])
        if not family:
            families.append(family)
        family.append(session)
    return families


def _dearest_first(spendings: list[Spending]) -> list[Spending]:
    """By the bill. If a model has no price, by the tokens that were not read from the cache."""
    if all(each.account.bill is not None and not each.account.unpricedTokens for each in spendings):
        return sorted(spendings, key=lambda each: -(each.account.bill or 0))
    return sorted(spendings, key=lambda each: each.account.readTokens.value - each.account.promptTokens.value)


def _answer(summary: Summary) -> str:
    """Injected context is no part of what was paid twice. It comes first if it cost more."""
    advice = Advice()
    general = summary_text(summary, advice.hints)
    added = list(overhead(summary.account, advice)) if isinstance(summary.account, Account) else []
    told = ["\n  ".join([each.headline, *each.lines]) for each in added]
    paid_again = sum(row.tokens for row in costly_rows(summary.account))
    return "\n\n".join([*told, general] if sum(each.tokens for each in added) > paid_again else [general, *told])


def _sessions(spendings: list[Spending]) -> Iterator[str]:
    yield trn("{n:,} session:", "{n:,} sessions, the dearest first:", len(spendings))
    for each in spendings[:_SHOWN]:
        account, prompt = each.account, each.account.promptTokens.value
        began = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.session.created))
        name = printable(each.session.log.parent.name)
        yield "  " + tr("{name}, begun {time} (conversation {n})", name=name, time=began, n=each.conversation)
        figures = [] if account.bill is None else [dollars(account.bill)]
        figures.append(counted(account.requests.value, "request"))
        read = percent(account.readTokens.value, prompt)
        figures.append(tr("{prompt} prompt tokens, {read} cached", prompt=in_short(prompt), read=read))
        yield "    " + commas(*figures)
        if each.cause:
            yield f"    {each.cause}"
    if more := len(spendings[_SHOWN:]):
        yield "  " + trn("--json also has {n:,} more session.", "--json also has {n:,} more sessions.", more)
