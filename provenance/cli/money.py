"""`--prices FILE`, and what a command says when it has no prices."""

import os
from typing import TYPE_CHECKING

from ..model.language import msgid
from . import CommandError

if TYPE_CHECKING:
    from ..model.price import PriceFunction

NO_PRICES = msgid(
    "Costs need your own prices in --prices FILE, or the extra `prices`. In the project's folder, run "
    '`uv tool install ".[html,logs,prices]"`, or the same with `pip install` if you use pip.'
)


def price_function(path: str | None) -> "PriceFunction | None":
    """As `prices.installed()`, but a file that cannot be used stops the command."""
    from .. import prices  # not before it is needed, since `run` loads this module before it starts the program

    path = path or os.environ.get(prices.VARIABLE)
    if not path:
        return prices.installed()
    try:
        return prices.own_first(prices.read_prices(path))
    except ValueError as error:
        raise CommandError(f"the price file {path} {error}") from None
