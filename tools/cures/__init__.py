"""Applies each cure that `provenance run` can name to the real framework, and measures whether the waste falls.

`programs/` has a small agent for each framework, `trials.py` the edit that each cure asks for, `model.py` the scripted
model with its simulated cache, and `stage.py` the environments in which the programs run.
"""
