"""Names what was not observed as soon as that is noticed, with its cure, and counts it for the gate."""

import threading
from collections import Counter

from ...model.change import Missing
from ...model.language import tr
from .. import printable, say

_LOG = "Give a log of its requests to `provenance explain` instead."
SENTENCES = {
    "python_options": (
        "A Python was started with -I, -E or -S, so it is not observed. Start it without that option, as: {0}"
    ),
    "python_environment": (
        "{0} is not observed, since its environment was replaced. "
        "Where it is started, pass on PYTHONPATH and PROVENANCE_RUN. In Python: env={{**os.environ, **env}}"
    ),
    "python_shadowed": (
        "{0} is not observed, since a folder with another sitecustomize.py was put ahead of ours. "
        'Put that folder last: PYTHONPATH="$PYTHONPATH:FOLDER"'
    ),
    "python_version": "{0} could not load the hook, so it is not observed. The hook needs Python 3.10 or later.",
    "node_environment": (
        "{0} is not observed, since its environment was replaced. "
        "Where it is started, pass on NODE_OPTIONS, PROVENANCE_RUN and PROVENANCE_RUN_RULES. "
        "In Node: env: {{...process.env, ...env}}"
    ),
    "node_permission": (
        "{0} runs under Node's permission model, which shuts the hook out, so it is not observed. "
        "Start it without --permission or --experimental-permission."
    ),
    "other_user": "{0} was started as another user, so it is not observed. Start `provenance run` as that user.",
    "compiled": "{0} is compiled, and cannot load the hook. " + _LOG,
    "claude": (
        "{0} is compiled, and cannot load the hook. "
        "When it has ended, read its transcripts: provenance explain ~/.claude/projects"
    ),
    "outlived": (
        "A process that calls a model is still running (pid {0}), so its later requests are not observed. "
        "Have the program wait for it; in a shell script, end with `wait`."
    ),
    "library": "This version of {0} could not be hooked, so what it sends is not observed. " + _LOG,
    "client": (
        "A model request ({0}) went through a client that has no hook, such as http.client or a bare socket. "
        "Send it with httpx, requests, aiohttp or urllib.request, or in Node with fetch."
    ),
    "connection": "{0} has connected to a model's address, and has no hook. " + _LOG,
    "unread": "The program uses a model API whose requests cannot be read, and are left out: {0}.",
    "dropped": (
        "Copies of requests were dropped, since this command was stopped or too slow. The program was not affected."
    ),
    "garbled": "A copy of a request or response broke off or was garbled, and is left out.",
    "socket": (
        "The program removed or changed this command's socket, so later processes were not observed. "
        "Start the command with a temporary folder that the program leaves alone: TMPDIR=/var/tmp provenance run ..."
    ),
}
# What each counts as in the summary. Any other is a process.
_COUNTS_AS: dict[str, Missing] = {
    **dict.fromkeys(("library", "client", "connection"), "connection"),
    **dict.fromkeys(("dropped", "garbled"), "record"),
    "unread": "unread",
}
_MAX_NAMED = 5  # for each reason
_MAX_ADDRESSES = 4_096


class Missed:
    """May be told from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._named: dict[str, set[str]] = {}
        self._uncollected = Counter[Missing]()
        # What the hooks have seen, by which the rest is told from it.
        self.callers: dict[int, int] = {}  # the ids of the processes that have called a model, by their open connection
        self.addresses: set[tuple[str, int]] = set()  # to which model requests went, if the port is an unusual one

    def note_caller(self, connection: int, pid: int, hostname: str, port: int | None) -> None:
        self.callers[connection] = pid
        if port and len(self.addresses) < _MAX_ADDRESSES:
            self.addresses.add((hostname, port))

    def note(self, reason: str, subject: str = "", count: int = 1) -> None:
        if reason == "compiled" and subject.rpartition("/")[2].startswith("claude"):
            reason = "claude"
        what, sentence = _COUNTS_AS.get(reason, "process"), SENTENCES[reason]
        with self._lock:
            named = self._named.setdefault(reason, set())
            if what != "process" or subject not in named:  # both a hook and the command may find the same child
                self._uncollected[what] += count
            if subject in named or len(named) >= _MAX_NAMED:
                return
            named.add(subject)
        say("provenance: " + tr(sentence).format(printable(subject)))

    def collect(self) -> Counter[Missing]:
        """What has been missed since the last call."""
        with self._lock:
            counts, self._uncollected = self._uncollected, Counter()
        return counts

    def __bool__(self) -> bool:
        return bool(self._named)
