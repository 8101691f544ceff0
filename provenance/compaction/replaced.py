"""Finds the values that a person corrected, or that `mv` moved.

Other text can say what a setting was, but replaces nothing: in code and logs, one name takes many unrelated values.
For speed, a search finds each sign with a value after it, as in "to 9090". Only then are the words before it read.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from . import words
from .excerpts import Excerpt
from .grade import HASH, slashed, tails
from .limits import MAX_STATEMENTS, check
from .text import SECRET_KEY, detach
from .values import NUMBER, is_identifier, is_path

LatestValues = dict[str, str]  # the latest value of each
REACH = 120  # the characters read on each side of a sign
TERM = re.compile(r"[\w~./\\-](?:[\w~./\\-]|[,:](?=[0-9\\/])){0,260}+")
VALUE = rf" ?[`\"'*$¥€£#]{{0,4}}+({TERM.pattern})[`\"'*()]{{0,4}}+"
ASSIGNED = re.compile(rf"(?:=|: |is (?<= is )(?=[0-9])){VALUE}")
STATEMENT = re.compile(
    r"(=|: |：|是(?=[0-9])|用(?=[0-9])|改[为成到]|变[为成]|换[为成]|设置?[为成]|调整[为到]|更新为|升级到|名为"
    r"|(?<=端口)(?= ?[0-9])"
    r"| (?:(?:to|with|->|→|is now|is|should be|must be|instead of|not) |(?<=\bport )(?=[0-9]))"
    r"(?:(?![a-z]++\.?(?![^\s,]))|(?<=[A-Z] to )))"  # a plain word is a value only for a name in capitals
    rf"{VALUE}(?! ?=)(?=(?P<place> in the | on the | for (?!now|this))?)"
)
SENTENCE_END = re.compile(r"\. |! |\? |; |\n|。|；|！|？")
VERB = re.compile(rf"\b(?:{words.VERBS})\w*+", re.IGNORECASE)
RENAMED = re.compile(r"\b[Rr]e(?:name|place)d? (?:the \w++ )?(\S++)$|(?<!\S)(\S++) (?:was|is|has been) renamed$")
PORT_AFTER_ITS_NUMBER = re.compile(r"(?<![0-9.])([0-9]{2,5}+) ?端口(?![改换变设调从由])")
KEYS_SEARCHED = 50  # the latest, so that the time stays linear
CHINESE_WORD = 2  # characters, as most have
LETTERS = re.compile("[a-z']++|不对")
AMOUNT = re.compile(rf"[vV]?({NUMBER})[A-Za-z]{{0,3}}")


class Replacement(NamedTuple):
    key: str  # empty where only the two values are named
    old: str  # empty where only the key is named
    new: str
    corrects: bool = True  # "the total is 40" gives a key a value, but may be about another total


def statement(found: re.Match[str]) -> Replacement | None:
    """What one match of STATEMENT sets or corrects, if anything."""
    lead = SENTENCE_END.split(found.string[max(0, found.start() - REACH) : found.start()])[-1]
    lead = lead.replace("，", ", ").replace("从", " from ").replace("由", " from ").rstrip(", ")
    clause, sign, new = lead.rpartition(", ")[2], found[1].strip(), bare(found[2])
    terms = TERM.findall(clause)
    if not terms or words.NOT_AN_ORDER.search(clause.lower()):
        return None
    if sign in ("=", ":", "：", "is", "是", "用", ""):
        has_value = sign == "=" or is_value(new)  # a colon also ends a clause
        return Replacement(setting(terms[-1:]), "", new, is_correction(found, lead)) if has_value else None
    if sign in ("instead of", "not"):  # "a.py, not b.py" replaces no file
        have_digits = any(map(str.isdigit, new)) and any(map(str.isdigit, terms[-1]))
        return Replacement("", new, bare(terms[-1])) if have_digits else None
    return change(" ".join(terms), sign, new)


def change(clause: str, sign: str, new: str) -> Replacement | None:
    """As in "rename a to b", "change the port from 80 to 90", "set the port to 90" and "the port is now 90"."""
    if sign == "名为":
        return Replacement("", bare(clause.rpartition(" ")[2].rstrip("重命改")), new)
    if renamed := RENAMED.search(clause):
        return Replacement("", bare(renamed[1] or renamed[2]), new)
    *before_verb, subject = VERB.split(clause)
    terms = subject.split()
    if sign in ("with", "->", "→") or (sign == "to" and not before_verb):
        return None
    if terms[-2:-1] == ["from"] or (len(terms) == 1 and terms[0][0].isdigit()):
        return Replacement(setting(terms[-3:-2]), bare(terms[-1]), new)
    return Replacement(setting(terms), "", new) if is_value(new) or subject.isupper() else None


def is_correction(assignment: re.Match[str], lead: str) -> bool:
    """A log or another service may give a key another value, so the sentence has to say that it corrects."""
    rest = SENTENCE_END.split(assignment.string[assignment.end() : assignment.end() + REACH])[0]
    said = LETTERS.findall(f"{lead} {rest}".lower())
    before, _, key = lead.rpartition(" ")
    opening = LETTERS.findall(before.lower().rstrip(",").rpartition(", ")[2])
    if key.isupper():  # a setting's name, so the cue may stand anywhere, and a sentence of its own needs none
        has_cue = not (before or rest.strip(".")) or not words.CORRECTING_OPENERS.isdisjoint(said)
    else:
        has_cue = 0 < len(opening) <= 3 and opening[0] in words.CORRECTING_OPENERS
    is_whole_message = len(assignment.string) <= len(f"{key} {assignment[0]}")
    return has_cue or is_whole_message or not words.CORRECTING_WORDS.isdisjoint(said)


def bare(term: str) -> str:
    """A value as the finder would spell it: without its unit, or the Chinese words around it."""
    term = (term if term.isascii() else next(filter(None, detach(term)), term)).rstrip(".")
    amount = AMOUNT.fullmatch(term)
    return amount[1] if amount else term


def setting(terms: list[str]) -> str:
    *qualifiers, name = " ".join(terms).lower().rpartition("the ")[2].split(" ")
    name = bare(name.lstrip("-请把将"))
    is_vague = len(name) < 2 or name[0].isdigit() or name in words.NOT_SETTINGS or "other" in qualifiers
    return "" if is_vague or SECRET_KEY.search(name) else " ".join([*qualifiers, name])


def is_value(term: str) -> bool:
    return term[:1].isdigit() or is_path(term) or is_identifier(term)


def is_replacement(old: str, new: str) -> bool:
    """Not if only one is a number, or if one is a shorter way to write the other."""
    short, long = sorted((slashed(old), slashed(new)), key=len)
    if HASH.fullmatch(short):
        return not long.startswith(short)
    return old[:1].isdigit() == new[:1].isdigit() and short not in ("", long, *tails(long))


def steps(excerpts: list[Excerpt], typed: LatestValues) -> Iterator[Replacement]:
    """A history's replacements, in order. Fills `typed` with the latest value that a person gave each setting."""
    seen: LatestValues = {}  # the same for other text
    statements = 0
    for excerpt in excerpts:
        if excerpt.standing == "typed":
            matches = list(islice(STATEMENT.finditer(in_usual_order(excerpt.text.strip())), MAX_STATEMENTS + 1))
            statements += len(matches)
            check(statements, MAX_STATEMENTS, "typed statements")
            for found in matches:
                if said := statement(found):
                    yield from typed_step(said, typed, seen, is_local=bool(found["place"]))
        elif excerpt.standing == "counted":
            for found in islice(ASSIGNED.finditer(excerpt.text), MAX_STATEMENTS):
                lead = excerpt.text[max(0, found.start() - REACH) : found.start()].rstrip().replace("\n", " ")
                seen[lead.rpartition(" ")[2].lower().strip("-`'\"*(")] = found[1]
        elif excerpt.standing == "moved" and not excerpt.text.startswith(excerpt.before):  # a.py.bak is a backup
            yield Replacement("", excerpt.before, excerpt.text)
        elif excerpt.standing == "edited":  # a file that is written again after a move is there again
            yield Replacement("", "", excerpt.text)


def in_usual_order(text: str) -> str:
    """Like "port", its Chinese word needs no sign before a value. It may also follow the value."""
    return PORT_AFTER_ITS_NUMBER.sub(r"端口 \1", text.replace("端口号", "端口")) if "端口" in text else text


def known_key(key: str, typed: LatestValues) -> str:
    """The "server port" is the port that was given before, but the "footer height" is not the "header height".

    Chinese has no spaces, so there a key holds the words before it too: 服务跑在端口 is what 端口 or 服务端口 means.
    """
    last_word = key.rpartition(" ")[2]
    if last_word in typed:
        return last_word
    if key in typed or key.isascii():
        return key
    qualifier, name = key[:-CHINESE_WORD].removesuffix("的"), key[-CHINESE_WORD:]
    fitting = [each for each in islice(reversed(typed), KEYS_SEARCHED) if each.endswith(name) and qualifier in each]
    return fitting[0] if len(fitting) == 1 else key


def typed_step(said: Replacement, typed: LatestValues, seen: LatestValues, is_local: bool) -> Iterator[Replacement]:
    key = known_key(said.key, typed) if said.corrects or said.key.isascii() else said.key
    earlier = typed.get(key) or bare(seen.get(key, ""))
    old = said.old or (earlier if key and said.corrects else "")
    if is_replacement(old, said.new) and not is_local:  # what changes in one place may stay elsewhere
        yield Replacement(key, old, said.new)
    if key:
        typed[key] = said.new


def replacements(excerpts: list[Excerpt]) -> dict[str, Replacement]:
    """Each replaced value, with its latest replacement."""
    typed: LatestValues = {}
    latest: dict[str, Replacement] = {}
    current = set()
    # Backwards, so that a -> b -> c ends at c, and a -> b -> a replaces only b.
    for step in reversed(list(steps(excerpts, typed))):
        onward = latest.get(step.new)
        if not onward:
            current.add(step.new)
        if step.old and step.old not in current:
            latest.setdefault(step.old, step._replace(new=onward.new) if onward else step)
    for key, value in typed.items():  # a value that another key still holds is current
        if value in latest and latest[value].key not in ("", key):
            del latest[value]
    return latest
