"""The arguments of `provenance explain`."""

from .. import baseline, gate, money, page
from . import Commands, add_command

_FORMATS = ("anthropic", "openai-chat", "openai-responses", "gemini", "gemini-interactions", "bedrock-converse")
_SOURCE = "look in this folder for the code or template behind each cause"
_PATHS = (
    "a log, a .gz or a folder; - is stdin. Request bodies, Claude Code's transcripts, LiteLLM payloads, HAR, VCR "
    "cassettes, OpenTelemetry and OpenInference spans, request and response pairs, Bedrock logs or batch files"
)


def add_to(commands: Commands) -> None:
    explain = add_command(commands, ".explain:explain", "find what recorded requests paid for twice, and why")
    explain.add_argument("paths", nargs="*", metavar="PATH", help=_PATHS)
    extent = explain.add_mutually_exclusive_group()
    extent.add_argument("--summary", action="store_true", help="print only the summary")
    extent.add_argument("--all", action="store_true", help="print every conversation, not just the dearest")
    explain.add_argument("--json", action="store_true", help="print a list of all reports, or the summary, as JSON")
    explain.add_argument("--no-names", action="store_true", help="withhold the names of models, tools and the like")
    explain.add_argument("--source", action="append", default=[], metavar="DIR", help=_SOURCE)
    baseline.add_option(explain)
    page.add_option(explain)
    gate.add_option(explain)
    money.add_option(explain)
    explain.add_argument("--format", choices=_FORMATS, help="the requests' format (default: recognise it)")
