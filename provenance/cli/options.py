"""Every command's arguments. This loads at each start, `--help` too, so it imports nothing heavy."""

from argparse import REMAINDER, ArgumentParser, ArgumentTypeError, _SubParsersAction
from typing import TypeAlias

from ..safety.limits import FINDINGS
from .gate import FAILED

Commands: TypeAlias = "_SubParsersAction[ArgumentParser]"

_FORMATS = ("anthropic", "openai-chat", "openai-responses", "gemini", "gemini-interactions", "bedrock-converse")
_SOURCE = "look in this folder for the code or template behind each cause"
_FAIL_OVER = f"exit with status {FAILED} if more than this share of the prompt tokens was paid twice"
_PAGE = "also write a page with charts; it works offline and holds no prompt text"
_PRICES = "your own prices, as JSON (default: the file that PROVENANCE_PRICES names)"
_PATHS = (
    "a log, a .gz or a folder; - is stdin. Request bodies, Claude Code's transcripts, LiteLLM payloads, HAR, VCR "
    "cassettes, OpenTelemetry and OpenInference spans, request and response pairs, Bedrock logs or batch files"
)


def parser() -> ArgumentParser:
    about = "What changed in your agent's context, and what it cost in prompt cache."
    whole = ArgumentParser(prog="provenance", description=about)
    commands = whole.add_subparsers(required=True, metavar="COMMAND")
    _add_run(commands)
    _add_explain(commands)
    _add_dsh(commands)
    _command(commands, ".demo:demo", "run the real DeepSeek Harness against a scripted model, and show what is found")
    audit = _command(commands, ".audit:audit", "test the privacy promises on this installation")
    audit.add_argument("--json", action="store_true", help="print the result as JSON")
    return whole


def _command(commands: Commands, run: str, text: str) -> ArgumentParser:
    """`run` is `.module:function` under `cli`, and the function's name is the command's."""
    command = commands.add_parser(run.partition(":")[2], help=text, description=text)
    command.set_defaults(run=run)
    return command


def _add_run(commands: Commands) -> None:
    run = _command(commands, ".run.command:run", "run a Python or Node program, and sum up its model requests")
    run.allow_abbrev = False
    run.usage = "%(prog)s [OPTION ...] COMMAND [ARGUMENT ...]"
    run.epilog = "Example: provenance run python app.py. For the summary so far, send this process SIGUSR1."
    run.add_argument("--json", metavar="FILE", help="also write the summary as JSON")
    _add_summary_options(run)
    _add_checks(run)
    run.add_argument("command", nargs=REMAINDER, metavar="COMMAND", help="the program and its own arguments")


def _add_explain(commands: Commands) -> None:
    explain = _command(commands, ".explain:explain", "find what recorded requests paid for twice, and why")
    explain.add_argument("paths", nargs="*", metavar="PATH", help=_PATHS)
    extent = explain.add_mutually_exclusive_group()
    extent.add_argument("--summary", action="store_true", help="print only the summary")
    extent.add_argument("--all", action="store_true", help="print every conversation, not just the dearest")
    explain.add_argument("--json", action="store_true", help="print a list of all reports, or the summary, as JSON")
    explain.add_argument("--source", action="append", default=[], metavar="DIR", help=_SOURCE)
    _add_summary_options(explain)
    _add_checks(explain)
    explain.add_argument("--format", choices=_FORMATS, help="the requests' format (default: recognise it)")


def _add_dsh(commands: Commands) -> None:
    dsh = commands.add_parser("dsh", help="install the plugin in DeepSeek Harness, or read its stored sessions")
    actions = dsh.add_subparsers(required=True, metavar="ACTION")
    install = _command(
        actions, ".dsh:install", "install or update the plugin; options replace those of an earlier install"
    )
    uninstall = _command(actions, ".dsh:uninstall", "remove the plugin, and restore the profile")
    check = _command(actions, ".dsh:check", "boot the profile, and say what is wrong or how to get a report")
    history = _command(actions, ".dsh.stored:history", "give the account of the stored sessions, the dearest first")
    locate = _command(actions, ".dsh:locate", "print which Python the plugin is to load; the plugin runs this")

    for action in (install, uninstall, check):
        action.add_argument("--profile", default="sdk", help="the profile in $DSH_HOME/profiles (default: sdk)")
    install.add_argument("--with-inspect-tool", action="store_true", help="let the model ask; this changes requests")
    install.add_argument("--keep-verbatim", action="store_true", help="ask summaries to keep exact values")
    install.add_argument("--no-names", action="store_true", help="withhold model, tool, skill and section names")
    notices = install.add_mutually_exclusive_group()
    notices.add_argument("--notify-in-chat", action="store_true", help="show notices in the web page; they are logged")
    notices.add_argument("--no-notify", action="store_true", help="say nothing at the end of a turn")
    install.add_argument(
        "--findings", type=_whole, default=FINDINGS, metavar="N", help="findings to keep (default: %(default)s)"
    )
    for action in (install, locate):
        action.add_argument("--libpython", metavar="PATH", help="this Python's shared library, if it is not found")

    history.add_argument("--days", type=_whole, metavar="N", help="only the requests of the last N days")
    history.add_argument("--json", action="store_true", help="print the summary as JSON")
    _add_summary_options(history)


def _add_summary_options(command: ArgumentParser) -> None:
    command.add_argument("--html", metavar="FILE", help=_PAGE)
    command.add_argument("--prices", metavar="FILE", help=_PRICES)
    command.add_argument("--no-names", action="store_true", help="withhold the names of models, tools and the like")


def _add_checks(command: ArgumentParser) -> None:
    command.add_argument("--baseline", metavar="FILE", help="compare with the --json summary of an earlier run")
    command.add_argument("--fail-over", type=_percent, metavar="PERCENT", help=_FAIL_OVER)


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("must be a whole number, 0 or more")
    return int(text)


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = -1
    if not 0 <= percent <= 100:
        raise ArgumentTypeError("give a number from 0 to 100, such as 5 or 2.5")
    return percent
