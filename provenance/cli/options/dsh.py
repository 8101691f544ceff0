"""The arguments of `provenance dsh`."""

import argparse

from ...safety.limits import FINDINGS
from .. import money, page
from . import Commands, add_command


def add_to(commands: Commands) -> None:
    dsh = commands.add_parser("dsh", help="install the plugin in DeepSeek Harness, or read its stored sessions")
    actions = dsh.add_subparsers(required=True, metavar="ACTION")
    install = add_command(
        actions, ".dsh:install", "install or update the plugin; options replace those of an earlier install"
    )
    uninstall = add_command(actions, ".dsh:uninstall", "remove the plugin, and restore the profile")
    check = add_command(actions, ".dsh:check", "boot the profile, and say what is wrong or how to get a report")
    _add_history(actions)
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
    locate = add_command(actions, ".dsh:locate", "print which Python the plugin is to load; the plugin runs this")
    for action in (install, locate):
        action.add_argument("--libpython", metavar="PATH", help="this Python's shared library, if it is not found")


def _add_history(actions: Commands) -> None:
    history = add_command(actions, ".dsh:history", "give the account of the stored sessions, the dearest first")
    history.add_argument("--days", type=_whole, metavar="N", help="only the requests of the last N days")
    history.add_argument("--json", action="store_true", help="print the summary as JSON")
    history.add_argument("--no-names", action="store_true", help="withhold the names of models, tools and the like")
    page.add_option(history)
    money.add_option(history)


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number, 0 or more")
    return int(text)
