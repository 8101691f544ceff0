"""Never sees text. All that is kept between requests, and for how long.

`registry.py` holds the live conversations, and `matching/` says which one a request belongs to. A conversation keeps
its latest requests (`conversation.py`, `waiting.py`) and its books: findings and totals, which hold no fingerprint.
`process.py` keeps the same books over all conversations; nothing in it reaches a conversation's report. Callers hold
the registry's lock.
"""
