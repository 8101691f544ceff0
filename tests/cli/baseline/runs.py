"""Simulated logs of one agent, before and after a change. data/summary_of_0.2.0.json is that version's output of:

python -m tests.cli.baseline.runs | provenance explain --summary --json
"""

from pathlib import Path

from tests.cli.page.runs import as_log, new_traffic
from tests.simulator.traffic import Agent

RELEASED = str(Path(__file__).with_name("data") / "summary_of_0.2.0.json")


def chat(window=None, turns=60, clock=False):
    """With a window, only so many messages are sent."""
    traffic = new_traffic("gpt chat")
    agent = Agent(traffic, loops=False, sees=False, thinks=False)
    for turn in range(turns):
        system = (f"It is 09:{turn:02}.", *agent.system) if clock else agent.system
        agent.send(agent.prompt(system=system, history=agent.history[-(window or 1_000) :]))
        agent.advance()
    return traffic


if __name__ == "__main__":
    print(as_log(chat(window=5)))
