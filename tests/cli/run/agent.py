"""An agent that needs only the standard library. As a script: `agent.py [TURN ...]`, by default all three."""

import json
import os
import sys
import urllib.request

RULES = " ".join(f"Rule {number}: zebra-marker." for number in range(1200))


def body(turn, clock=True):
    messages = [{"role": "system", "content": f"It is 09:0{turn * clock}. {RULES}"}]
    for each in range(turn + 1):
        messages += [{"role": "user", "content": f"Detail {each}. " * 100}, {"role": "assistant", "content": "Done."}]
    return {"model": "gpt-4.1", "messages": messages[:-1]}


def ask(turn=0, **more):
    url = os.environ["MODEL_URL"] + "/v1/chat/completions?key=secret-query"
    request = urllib.request.Request(url, json.dumps(body(turn) | more).encode(), {"authorization": "secret-key"})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def main():
    for turn in sys.argv[1:] or range(3):
        ask(int(turn))


if __name__ == "__main__":
    main()
