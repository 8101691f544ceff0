"""`python -m bench [TABLE...] [--seed N]` prints the tables of docs/reference/speed.md."""

import argparse
import random

from . import adapters, clients, command, compaction, core, dsh, hard, hook, run

TABLES = {
    "observe": core.observe,
    "parts": core.parts,
    "first": core.first,
    "hard": hard.table,
    "crowd": core.crowd,
    "memory": core.memory,
    "adapters": adapters.table,
    "init": clients.table,
    "init-parts": clients.parts,
    "run": run.table,
    "run-beside": hook.table,
    "dsh-step": dsh.step,
    "dsh-load": dsh.load,
    "explain": command.explain,
    "whole-log": command.whole_log,
    "start": command.start,
    "compaction": compaction.audit,
}

parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of: {', '.join(TABLES)} (default: all)")
parser.add_argument("--seed", type=int, default=random.randrange(10_000), help="of the inputs (default: a new one)")
options = parser.parse_args()
if unknown := set(options.tables) - set(TABLES):
    parser.error(f"no such table: {', '.join(unknown)}")
print(f"Seed {options.seed}")
for name in options.tables or TABLES:
    print()
    for row in TABLES[name](options.seed):
        print(row, flush=True)
