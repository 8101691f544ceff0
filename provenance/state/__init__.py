"""Never sees text. All that is kept between requests, and for how long.

`registry.py` holds the live conversations, and `matching/` says which one a request belongs to. `recording.py` takes a
request into its conversation, and `answering.py` its usage. A conversation keeps its latest requests, and totals that
hold no fingerprint. `process.py` keeps the same totals over all conversations; nothing in it reaches a conversation's
report. Callers hold the registry's lock.
"""
