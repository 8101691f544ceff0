"""A million requests, then 100,000 short conversations. Memory must stay flat: `python -m tools.soak`. Linux only."""

from pathlib import Path

from provenance import Observer

USAGE = {"prompt_tokens": 5_000, "cached_tokens": 0}


class Agent:
    pass


def resident(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def request(name, first, last, step=0):
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"{name} says {n}"} for n in range(first, last)]
    return {"model": "m", "system": f"Step {step}", "tools": [{"name": f"t{step % 99}"}], "messages": messages}


def long_conversations(observer, step):
    turn, name = divmod(step, 50)
    conversation = str(name) if name % 2 else None
    observer.observe(conversation, request(name, 2 * turn, 2 * turn + 11, turn), "anthropic").usage(USAGE)


def short_conversations(observer, step):
    conversation = (str(step), None, Agent())[step % 3]
    for last in (1, 3):
        observer.observe(conversation, request(step, 0, last), "anthropic").usage(USAGE)


if __name__ == "__main__":
    for work, steps in ((long_conversations, 1_000_000), (short_conversations, 100_000)):
        observer, sizes = Observer(), []
        for step in range(steps):
            work(observer, step)
            if (step + 1) % (steps // 10) == 0:
                sizes.append(resident())
        print(f"{work.__name__}: {steps:,}, MB at each tenth:", *(f"{size:.0f}" for size in sizes), flush=True)
        assert sizes[-1] < sizes[4] * 1.05, "memory grew"
