"""An audit hook for the programs under test. It ends the process before a look-up or a connection leaves loopback.

An exception would not do: the libraries catch it, and go on with their bundled data.
"""

import os

WITH_SOCKET = ("socket.connect", "socket.sendto", "socket.sendmsg")
EVENTS = (*WITH_SOCKET, "socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")


def outside_host(event, arguments):
    if event not in EVENTS:
        return None
    address = arguments[1] if event in WITH_SOCKET else arguments[0]
    if isinstance(address, str) and address in os.environ.get("PROVENANCE_RUN", "").split(" ", 1)[1:]:
        return None  # the command's own socket
    host = address[0] if isinstance(address, tuple) else address
    if host is None or os.fsdecode(host) in ("127.0.0.1", "::1", "localhost"):
        return None
    return os.fsdecode(host)


def end_unless_loopback(event, arguments):
    if host := outside_host(event, arguments):
        os.write(2, f"{event} would have left loopback, for {host}\n".encode())
        os._exit(99)
