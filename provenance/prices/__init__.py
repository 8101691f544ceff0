"""Prices for an observer: the user's own first, then those that the `genai-prices` package carries offline.

Importing this loads nothing. Each function here does all of its loading before it returns, so that the price function
that it gives opens nothing while a request is observed. A model's name may be a path or an account's resource name:
it is looked at within the call, and remembered by its fingerprint alone.
"""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial

from ..model.price import Price, PriceFunction
from ..safety.guard import contained

__all__ = ["Price", "installed", "own_first", "read_prices"]

VARIABLE = "PROVENANCE_PRICES"


def installed() -> PriceFunction | None:
    """The prices in the file that PROVENANCE_PRICES names, then the extra's. None if there are neither."""
    path = os.environ.get(VARIABLE)
    if not path:
        return _list_prices()
    try:
        return own_first(read_prices(path))
    except ValueError as error:
        # The host must start all the same, and list prices would pass for the user's own.
        logging.getLogger("provenance").warning("No costs are shown, as the file in %s %s", VARIABLE, error)
        return None


def own_first(own: Mapping[str, Price]) -> PriceFunction:
    """Takes prices by model, or by `provider/model`. Other models have their list price if the extra is installed."""
    if not all(isinstance(name, str) and isinstance(price, Price) for name, price in own.items()):
        raise TypeError("own_first takes a mapping from a model's name to its Price")
    return partial(_own_or_listed, dict(own), _list_prices())  # a closure could not be pickled


def read_prices(path: str | os.PathLike[str]) -> dict[str, Price]:
    """Reads a JSON file of prices. The message of its ValueError continues the words "the file"."""
    from .file import MAX_BYTES, parse_prices

    try:
        with open(path, "rb") as file:
            return parse_prices(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None


def _own_or_listed(
    own: dict[str, Price], listed: PriceFunction | None, model: str, provider: str | None, at: float
) -> Price | None:
    price = own.get(f"{provider}/{model}") or own.get(model)
    return price or (listed(model, provider, at) if listed else None)


@cache
def _list_prices() -> PriceFunction | None:
    """None if the library is missing, or is of a version that cannot be read."""
    with contained(), suppress(ImportError):
        from .catalogue import Catalogue

        return Catalogue()
    return None
