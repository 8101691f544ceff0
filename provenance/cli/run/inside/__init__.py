"""SEES TEXT, and keeps none. What runs in the program's processes: `start.py` in Python, and `hook.cjs` in Node.

Like `hosts/hook/`, this folder runs on a bare Python 3.10, and imports only what that has loaded already.
"""
