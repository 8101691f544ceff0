"""What `provenance dsh install` copies into a profile. It runs inside the host, and only carries messages.

`plugin.mjs` is the entry, and follows what the user's other plugins register. `start.mjs` sets up the rest.
`locate.mjs`, `python.mjs` and `bridge.py` start this package in the host's process.
`requests.mjs` and `compactions.mjs` hand text to Python through `link.mjs`, and keep none: a step that waits for the
next few has only weak references to messages in the session's own log.
`questions.mjs` and `notices.mjs` are the only ways out.
`keep-verbatim.mjs` is a separate plugin, which is off by default.
"""
