"""The arguments of `provenance run`."""

from argparse import REMAINDER

from .. import baseline, gate, money, page
from . import Commands, add_command


def add_to(commands: Commands) -> None:
    run = add_command(commands, ".run.command:run", "run a Python or Node program, and sum up its model requests")
    run.allow_abbrev = False
    run.usage = "%(prog)s [OPTION ...] COMMAND [ARGUMENT ...]"
    run.epilog = "Example: provenance run python app.py. For the summary so far, send this process SIGUSR1."
    run.add_argument("--json", metavar="FILE", help="also write the summary as JSON")
    page.add_option(run)
    baseline.add_option(run)
    gate.add_option(run)
    money.add_option(run)
    run.add_argument("--no-names", action="store_true", help="withhold the names of models, tools and the like")
    run.add_argument("command", nargs=REMAINDER, metavar="COMMAND", help="the program and its own arguments")
