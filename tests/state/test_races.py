"""Of first requests that are sent at once, one has to be cold, whichever the server takes first."""

from itertools import permutations

import pytest

from provenance import Observer

from ..builders.bodies import SYSTEM, body, usage, user

CHAT = "openai-chat"
PROMPT, WARM = 3_000, 2_944


def send(observer, name):
    return observer.observe(name, body(CHAT, [user(f"I am {name}.")], SYSTEM * 3, ()), CHAT)


def race(observer, reads, order):
    calls = [send(observer, f"user {number}") for number in range(len(reads))]
    for number in order:
        calls[number].usage(usage(CHAT, PROMPT, reads[number]))
    account = observer.summary().account
    rows = account.paidAgain.value
    total = account.readTokens.value + account.newTokens.value + sum(row.tokens for row in rows)
    assert total == account.promptTokens.value
    return {row.cause: row.times for row in rows}


@pytest.mark.parametrize("cold", [1, 2, 3])
def test_all_but_one_cold_request_paid_again_in_any_order(cold):
    for reads in set(permutations([0] * cold + [WARM] * (4 - cold))):
        for order in permutations(range(4)):
            assert race(Observer(), reads, order) == ({"concurrent": cold - 1} if cold > 1 else {}), (reads, order)


def test_none_had_to_be_cold_if_an_earlier_conversation_had_filled_the_cache():
    observer = Observer()
    send(observer, "early").usage(usage(CHAT, PROMPT, 0))
    assert sum(race(observer, [WARM, 0], [0, 1]).values()) == 1
