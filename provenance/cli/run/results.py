"""Reads what the program's processes have left in the folder, and says what is missing from it."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import printable
from . import folder as names

if TYPE_CHECKING:
    from ...report.schema import Summary

_READ_ATTEMPTS = 3  # a process that still runs may be writing its file

_NOT_STARTED = (
    "no Python process loaded the observer. The command must start Python without -I, -E or -S, and keep PYTHONPATH. "
    "Or else call `observer = provenance.init()` in the program, and print `observer.summary()`."
)
_NOTHING_SEEN = (
    "no model request was seen. They are seen when sent with httpx2, httpx, aiohttp, requests or botocore, in "
    "Anthropic's, OpenAI's, Gemini's or Bedrock's format, by a Python process that inherits this environment. "
    "For any other client, pass each request to `Observer.observe`, or a log to `provenance explain`."
)
_INSTALL = "Install it there, from its folder or git URL: {python} -m pip install PATH"


@dataclass
class Results:
    records: list[Any] = field(default_factory=list)  # one for each process that called a model
    notes: list[str] = field(default_factory=list)
    missing: int = 0  # processes whose last requests are missing, and Pythons or libraries that were not observed

    def summary(self) -> "Summary":
        from ...observer import Observer, Summary
        from ...report.merge import merged

        summaries = [Summary.model_validate(record["summary"]) for record in self.records]
        if len(summaries) > 1:
            return merged(summaries)
        return summaries[0] if summaries else Observer().summary()


def has_summaries(folder: Path) -> bool:
    return any(folder.glob(f"*{names.SUMMARY_SUFFIX}"))


def read_results(folder: Path) -> Results:
    results, behind = Results(), 0
    for path in sorted(folder.glob(f"*{names.SUMMARY_SUFFIX}")):
        sign, record = _read(path)
        behind += sign != names.UP_TO_DATE
        if record:
            results.records.append(record)
    results.notes = _gaps(folder)
    results.missing = behind + len(results.notes)
    if files := _note(folder, names.NAMESAKES):
        results.notes.append(f"a module that is named like a standard one may be the cause. Rename it: {files}")
    if behind:
        results.notes.append(f"this lacks the last requests of {behind} busy or killed process(es).")
    if not folder.is_dir():
        results.notes.append("the program removed the temporary folder that held its summaries.")
    elif not (results.records or (folder / names.STARTED).exists() or results.notes):
        results.notes.append(_NOT_STARTED)
    elif not (results.records or _has_failed(folder, behind)) and (folder / names.STARTED).exists():
        results.notes.insert(0, _NOTHING_SEEN)
    return results


def _has_failed(folder: Path, behind: int) -> bool:
    """Whether there may well have been requests, though no summary tells of them."""
    return behind > 0 or any((folder / name).exists() for name in (names.NOT_LOADED, names.NOT_WRITTEN))


def _note(folder: Path, name: str) -> str | None:
    try:
        return printable(os.fsdecode((folder / name).read_bytes()))
    except FileNotFoundError:
        return None


def _read(path: Path) -> tuple[bytes, Any]:
    for _ in range(_READ_ATTEMPTS):
        try:
            content = path.read_bytes()
            if content == path.read_bytes():
                return content[:1], json.loads(content[1:].partition(b"\n")[0])
        except (OSError, ValueError):
            time.sleep(0.01)
    return names.BEHIND, None


def _gaps(folder: Path) -> list[str]:
    gaps = []
    for name, what in ((names.LACKS_PACKAGE, "lacks"), (names.NOT_LOADED, "could not load")):
        if (python := _note(folder, name)) is not None:
            gaps.append(f"{python} {what} context-provenance, so it was not observed. {_INSTALL.format(python=python)}")
    if (python := _note(folder, names.NOT_WRITTEN)) is not None:
        gaps.append(f"{python} failed to sum up its requests, so some may be missing.")
    for path in sorted(folder.glob(f"*{names.UNHOOKED_SUFFIX}")):
        library = printable(path.name.partition(".")[0])
        gaps.append(f"this version of {library} could not be hooked, so what it sent was not observed.")
    return gaps
