"""`provenance audit`: tests the promises of PRIVACY.md on this installation.

It makes up requests with a distinct marker in every channel (`markers`, `bodies`), and sends them through the
observer, the DeepSeek Harness plugin, the frameworks and the HTTP clients (`ways`), where they are answered well or
badly. Then it searches all that came out (`outcome`) or stays behind. It knows no private attribute: what is held is
whatever can be reached, or takes up memory (`reach`). `promises` has the checks.
"""

import json
import os
from argparse import Namespace

from .promises import PROMISES, Evidence

_NEVER_CHECKED = [
    "the JavaScript glue and a running DeepSeek Harness (only the plugin's Python side was run)",
    "the Node hook of `provenance run`, and how it and `provenance explain` read and write files",
    "I/O by native code, which Python's audit hooks do not see",
    "text left in freed memory, and anyone who can read the process's memory",
    "paths that these requests do not take, and text that is turned into numbers of up to seven digits",
    "where a host puts a report that someone asks for",
]


def audit(options: Namespace) -> int:
    evidence = Evidence()
    results = [(promise, sorted(set(promise.breaches(evidence)))) for promise in PROMISES]
    not_checked = _NEVER_CHECKED + list(dict.fromkeys(evidence.other.outcome.not_checked))
    if not hasattr(os, "fork"):
        not_checked.append("forked children, as this system has none")
    held = not any(breaches for _, breaches in results)
    if options.json:
        rows = [
            {"promise": promise.name, "ok": not breaches, "checked": promise.checked, "breaches": breaches}
            for promise, breaches in results
        ]
        print(json.dumps({"ok": held, "promises": rows, "notChecked": not_checked}, indent=2))
    else:
        for number, (promise, breaches) in enumerate(results, 1):
            print(
                f"{'FAIL' if breaches else 'PASS'}  {number}. {promise.name}: {'; '.join(breaches) or promise.checked}"
            )
        print("\nNot checked:", *not_checked, sep="\n  - ")
    return 0 if held else 1
