"""What the hooks and the command agree on. Messages go one way, from a hook to the command.

A message is START, the sizes of its head and its payload in four bytes each, the head, the payload, and END. The head
is text fields with a NUL between them: the kind, a time in nanoseconds on the system's steady clock, and then these.

    kind       fields                                                                          payload
    process    runtime, process id, working folder                                             newly loaded files
    request    number, method, host, port, path, conversation, stack, refusal, the `HEADERS`   the body
    answered   number, status, content encoding
    chunk      number                                                                          part of the response
    end        number, one of "complete", "left" and "lost"
    whole      number, status. For a response that the client has read already                 all of it
    redirected number. Only from Node, where the request then comes again                      its body
    missed     a key of `missed.SENTENCES`, what it is about
    unseen     method and path of a request that went past the hooks
    dropped    how many messages

A message that breaks off is not followed by END where its sizes say. The command then looks for the next START.
"""

from __future__ import annotations

import os

VARIABLE = "PROVENANCE_RUN"  # a line for each command, as they can be nested: its socket's identity, a space, its path
SET_ASIDE = "PROVENANCE_RUN_KEPT_"  # before the name of a variable that the hook is to put back
BOOT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "boot")
NODE_HOOK = os.path.join(os.path.dirname(os.path.abspath(__file__)), "hook.cjs")

START, END = b"\xffprv", b"\xfeend"  # neither can occur in UTF-8
MAX_PAYLOAD = 128 * 2**20  # bytes; the most that a provider takes is 100 MB
SOCKET_BUFFER = 2**20  # bytes that may wait in a hook's socket, if the system allows as many
MAX_FRAMES = 200  # of a request's call stack
PATIENCE = 0.5  # seconds for which a hook waits for a command that takes nothing


def opening(fields: tuple[object, ...], payload_size: int) -> bytes:
    """All of a message that comes before its payload."""
    head = "\0".join([str(field).replace("\0", "\1") for field in fields]).encode(errors="backslashreplace")
    return START + len(head).to_bytes(4, "big") + payload_size.to_bytes(4, "big") + head


def identity(status: os.stat_result) -> str:
    """Nobody can listen on a socket's file but its maker, nor give another file its inode and its time of change."""
    return f"{status.st_ino}-{status.st_ctime_ns}"
