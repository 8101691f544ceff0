"""DeepSeek Harness, a Node program in whose process this package runs.

`glue/` is what `provenance dsh install` copies into a profile. It sends messages to `plugin.py`, which hands them to an
observer. Only that and `clues.py` see text, and `agent.py` is all that they keep. The rest gets reports and shown
names: `problems.py` and `losses.py` say what is wrong, `blame.py` by which plugin, and `advice.py` what to do.
`command.py`, `notices.py` and `answers.py` put that together for each way of asking.

`package.json` makes this folder a plugin for `dsh plugin add`.
`report_of` runs on the other side, in a program that drives the host through its Python SDK.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...report.schema import Report

__all__ = ["report_of"]

PROTOCOL = 3  # of the messages from the glue, which has the same number; glue that speaks another stays off
_METHOD = "provenance.report"
_NONE_CAME = (
    'No report came with this result. Run "provenance dsh check" for its profile: '
    "the plugin may be missing, out of date, or installed with --no-notify."
)
_NO_ANSWER = "No report came with this result: the observer was busy. The next one will cover this run too."


def report_of(result: Any) -> "Report":
    """The report that came with the result of a `deepseek_harness` run. It covers the session so far.

    If none came, every field is Unavailable, and the report's text says why.
    """
    from ... import translation
    from .command import SessionReport  # so that the command line starts without it

    translation.install()  # the text is made here, in a program that may use nothing else of this package
    if not hasattr(result, "notifications"):
        raise TypeError(f"report_of takes what DeepSeekHarness.run returns, not {type(result).__name__}")
    ours = [each.payload for each in result.notifications if each.method == _METHOD]
    of_this_session = [payload for payload in ours if payload.get("sessionId") == result.session_id]
    latest = of_this_session[-1] if of_this_session else {"off": _NONE_CAME}
    if "report" in latest:
        return SessionReport.model_validate(latest["report"])
    from ...report.build import empty_report  # loads the observer's state, which a client otherwise does without

    return empty_report(latest.get("off", _NO_ANSWER))
