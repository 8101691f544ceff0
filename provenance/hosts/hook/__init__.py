"""SEES TEXT, and keeps none. Finds model requests in a process's HTTP clients, for `init()` and `provenance run`.

`imports.py` waits for the program to import a client library, and `patches.py` then wraps the one method that sends. A
file in `clients/` describes the request as a `Sent`, and shows the response's bytes to an `HttpExchange`. What becomes
of both is not decided here: `init()` observes them in place, and `run` copies them to its command.

Under `run` this folder loads as each of the program's Pythons starts, which may be 3.10 with nothing installed. So it
imports only what is built into the interpreter. Not even `re` or `typing`: they take time to load, and would take the
place of a module of the program's that has the same name.
"""
