"""SEES TEXT, and keeps none. Observes models' requests where they leave the process, in an HTTP client.

`exchange.py` knows no client: it hands a request to the observer, and the response's bytes to `scan.py`, which finds
the usage. They come from `hosts/hook/`, or from one client's own event hooks. Importing this folder loads neither the
core nor a client.
"""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from ...observer import Observer

__all__ = ["attach", "detach"]

Client = TypeVar("Client")


def attach(observer: "Observer", client: Client) -> Client:
    """Adds two event hooks to an httpx2 or httpx client, sync or async, and returns that client."""
    from .event_hooks import add_hooks

    add_hooks(observer, client)
    return client


def detach(observer: "Observer", client: Client) -> Client:
    """Takes out the hooks that `attach` added for this observer, and returns the client."""
    from .event_hooks import remove_hooks

    remove_hooks(observer, client)
    return client
