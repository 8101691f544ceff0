"""Says which earlier request a new one continues. There are four questions, from the surest answer to the least sure.

- Within one conversation, which kept request is its *basis*? `basis.py`. `waiting.py` says which are kept.
- Under one id, is it the main agent's or a subagent's? `family.py`.
- Without an id, which conversation is it in? `unnamed.py`, with the index in `pool.py`. In doubt it starts one.
- If it starts one, does the summary still hold it against another's? `predecessors.py`, by the rule in
  `continuation.py` and with the index in `neighbours.py`. No conversation's own report shows that answer.
"""
