"""Finds the values that a history explicitly replaced."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .limits import Budget
from .text import SECRET_NAME, detach, lower, matches, split
from .values import NUMBER, is_identifier, is_path, wordset

VALUE = r"[`\"'*$¥€£#]{0,3}+([\w~./\\](?:[\w~./\\-]|[,:](?=[0-9\\/])){0,260}+)"
HAN_CHANGES = "改[为成到]|变[为成]|换[为成]|设置?[为成]|调整[为到]|命名为|改名为|更新为|移动?到|升级到"
ASSIGNED = re.compile(rf"(=|:(?=[ \"'])|：|→|->|{HAN_CHANGES}) {{0,3}}+{VALUE}")
# Matched against lower case. Every verb matches, so that the budget sees it.
# What stands between the verb and "to" is taken apart afterwards.
CHANGED = re.compile(
    r"[ \n(*\"'—“，。：]"
    r"(renam|mov|replac|chang|updat|switch|bump|rais|lower|increas|decreas|reduc|upgrad|correct|set)[a-z]{0,3}+ "
    rf"(?=((?:(?!to |with |-> |→ )[^ \n]{{1,260}}+(?<![.;,]) ){{0,7}}+)(?:to|with|->|→) {VALUE}|)"
)
RESTATED = re.compile(rf" (?:is (?:now |(?=[$¥€£]?[0-9])){VALUE}|instead of {VALUE})")
MOVED = re.compile(
    r"mv(?<!\wmv) (?:-[a-z]{1,4} )?['\"]?([\w~./-]{1,260}+)['\"]? ['\"]?([\w~./-]{1,260}+)['\"]?+(?! [\w~.-]{0,260}+/)"
)
BEFORE = re.compile(r"[ `\"'*)(]{0,6}+([\w~./\\,:-]{0,260}+)")  # matched against reversed text
AMOUNT = re.compile(rf"[vV]?({NUMBER})[A-Za-z]{{0,3}}")
HAN_FROM = re.compile("[从由]")
# Before a colon these head one entry of many, rather than name a setting.
LABELS = wordset(
    "id note error warning file path line step example todo result output see edited created updated read modified "
    "order invoice ticket item it this that the 文件 注意 错误 结果 订单 例如 如下"
)
NEGATIONS = wordset("not t never 不要 别")


class Change(NamedTuple):
    offset: int
    key: str  # empty where only the two values are named
    old: str  # empty where only the key is named
    new: str
    replaces: bool = True  # "the total is 40" gives a key a value, but may be about another total


def kind_of(value: str) -> str:
    if is_path(value):
        return "path"
    return "number" if value[:1].isdigit() else "name" if is_identifier(value) else "word"


class Statements:
    """The changes that a text states, one method for each form."""

    def __init__(self, text: str, budget: Budget) -> None:
        self.text, self.backwards, self.budget = text, text[::-1], budget

    def changes(self) -> list[Change]:
        return sorted([*self.assigned(), *self.changed(), *self.restated(), *self.moved()])

    def before(self, offset: int) -> str:
        found = BEFORE.match(self.backwards, len(self.text) - offset)
        return found[1][::-1] if found else ""

    def bare(self, phrase: str, which: int = 0) -> str:
        """The first (0) or last (-1) value of a phrase, as the finder would spell it."""
        if not phrase.isascii():
            self.budget.spend(len(phrase) // 12)
            parts = [part for word in split(phrase) for part in detach(word, self.budget) if part]
            phrase = parts[which] if parts else phrase
        if phrase.isdigit():
            return phrase
        phrase = phrase.strip("`\"'*()$#,:").rstrip(".")
        amount = AMOUNT.fullmatch(phrase)
        return amount[1] if amount else phrase

    def assigned(self) -> Iterator[Change]:
        """`port = 9090`, `8080 -> 9090`, `端口改为9090`."""
        for found in matches(ASSIGNED, self.text, self.budget, 4):
            start = found.start()
            sign, left, new = found[1], self.before(start), self.bare(found[2])
            if sign in "=:：":  # a colon also ends a clause, so it needs a number or a key that looks like code
                if sign == "=" or (left.lower() not in LABELS and (new[:1].isdigit() or is_identifier(left))):
                    yield Change(start, left, "", new)
            elif sign in ("→", "->"):
                if kind_of(self.bare(left)) == kind_of(new) == "number":
                    yield Change(start, "", self.bare(left), new)
            elif "不要" not in left and "别把" not in left:
                self.budget.spend(4)
                *key, old = HAN_FROM.split(left.lstrip("请把将"))
                value = self.bare(old, -1)
                if key or "名" in sign or kind_of(value) == kind_of(new) != "word":
                    yield Change(start, self.bare(key[0], -1) if key else "", value, new)
                else:
                    yield Change(start, value, "", new)

    def changed(self) -> Iterator[Change]:
        """`set the port to 9090`, `changed it from 8080 to 9090`, `a was renamed to b`."""
        end = 0
        for found in matches(CHANGED, lower(self.text), self.budget, 2):
            if not found[3] or found.start() < end:
                continue
            self.budget.spend(7)
            start, end, verb = found.start(1), found.end(3), found[1]
            new, subject = self.bare(self.text[found.start(3) : end]), self.before(start)
            if subject.lower() in NEGATIONS:
                continue
            if subject in ("was", "is", "been", "were"):
                subject = self.before(start - len(" has been" if subject == "been" else f" {subject}"))
            words = [subject, *self.text[found.start(2) : found.end(2)].split()]
            if "from" in words[1:-1]:
                at = words.index("from", 1)
                key, old = self.bare(words[at - 1]), self.bare(words[at + 1])
                if verb != "mov" or kind_of(key) in ("word", kind_of(old)):
                    yield Change(start, key, old, new)
                continue
            old = self.bare(words[-1])
            alike = kind_of(old) == kind_of(new) != "word"
            if verb == "renam" or (alike and verb in ("mov", "replac", "chang", "correct")):
                yield Change(start, "", old, new)
            elif verb not in ("mov", "replac"):
                yield Change(start, old, "", new)

    def restated(self) -> Iterator[Change]:
        """`the port is now 9090`, `9090 instead of 8080`."""
        for found in matches(RESTATED, self.text, self.budget, 6):
            left, right = self.bare(self.before(found.start())), self.bare(found[1] or found[2])
            if found[1]:
                yield Change(found.start(), left, "", right, replaces=" now " in found[0])
            elif kind_of(left) == kind_of(right) != "word":
                yield Change(found.start(), "", right, left)

    def moved(self) -> Iterator[Change]:
        """`mv a b`."""
        for found in matches(MOVED, self.text, self.budget, 5):
            yield Change(found.start(), "", self.bare(found[1]), self.bare(found[2]))


def replacements(reported: str, stated: str, budget: Budget) -> dict[str, Change]:
    """Each replaced value, with the change that leads to its latest replacement.

    `reported` is tool output. It can give a key its first value but replaces none: two records may share their keys.
    """
    said = Statements(stated, budget).changes()
    seen = Statements(reported, budget).changes() if said else []
    held = {change.key.lower(): change.new for change in seen if change.key and not change.old}
    own: dict[str, str] = {}
    steps = []
    for change in said:
        key = change.key.lower() if change.key.lower() not in LABELS and len(change.key) > 1 else ""
        old = change.old or held.get(key, "")
        if not change.new:
            continue
        if not change.old and (not key or key[0].isdigit() or (old and old[0].isdigit() != change.new[:1].isdigit())):
            continue
        if key:
            held[key] = own[key] = change.new
        if old and old != change.new and change.replaces and not SECRET_NAME.search(key):
            budget.spend(3)
            steps.append(Change(change.offset, change.key, old, change.new))
    latest: dict[str, Change] = {}
    revived = set()
    for step in reversed(steps):  # backwards, so that a -> b -> c ends at c, and a -> b -> a replaces only b
        onward = latest.get(step.new)
        if not onward:
            revived.add(step.new)
        if step.old not in revived:
            latest.setdefault(step.old, step._replace(new=onward.new) if onward else step)
    # A value that another key still holds is current.
    shared = {value for key, value in own.items() if value in latest and latest[value].key.lower() not in ("", key)}
    return {old: step for old, step in latest.items() if old not in shared}
