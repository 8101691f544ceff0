"""The simulator is the judge of other tests, so its own rules are pinned here."""

from . import MarkerCache, PrefixCache, Router
from .tokens import tokenize

SYSTEM = "Answer briefly and well. " * 400


def claude(turns, system=SYSTEM, ttl="5m"):
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": [{"type": "text", "text": f"{n} said so. " * 50}]}
        for n in range(turns)
    ]
    messages[-1]["content"][0]["cache_control"] = {"type": "ephemeral", "ttl": ttl}
    return {"model": "claude-sonnet-4-5", "system": system, "messages": messages}


def chat(turns, system=SYSTEM):
    return {"model": "m", "messages": [{"role": "system", "content": system}, *claude(turns)["messages"]]}


def reads(cache, *requests):
    for body, at in requests:
        cache.serve(body, at)
    return [each.read for each in cache.log]


def test_tokens_are_not_proportional_to_characters():
    assert len(tokenize('{"a":[1,2]}' * 20)) > 2 * len(tokenize(" everything" * 20)) > 0


def test_a_marker_cache_reads_what_it_wrote():
    cache = MarkerCache()
    first, second = cache.serve(claude(1), 0), cache.serve(claude(3), 10)
    assert second["cache_read_input_tokens"] == first["cache_creation_input_tokens"] > 2_000
    assert cache.paid_again < 10
    assert cache.log[0].bill > cache.log[0].prompt


def test_a_marker_cache_misses_when_late_early_far_or_short():
    assert reads(MarkerCache(), (claude(1), 0), (claude(3), 301))[1] == 0
    assert reads(MarkerCache(), (claude(1, ttl="1h"), 0), (claude(3, ttl="1h"), 301))[1] > 0
    assert reads(MarkerCache(), (claude(1), 0), (claude(1), 0.5))[1] == 0
    assert reads(MarkerCache(), (claude(1), 0), (claude(21), 10))[1] == 0
    assert reads(MarkerCache(minimum=4_096), (claude(1), 0), (claude(3), 10))[1] == 0


def test_a_prefix_cache_reads_whole_steps_up_to_the_change():
    cache = PrefixCache()
    _, read = reads(cache, (chat(9), 0), (chat(9, SYSTEM + "Today."), 10))
    assert read == len(tokenize(SYSTEM)) // 128 * 128
    assert cache.paid_again == cache.log[0].prompt - read - 1  # the token that changed is new


def test_one_slot_and_several_hosts():
    assert reads(PrefixCache(slots=1), (chat(1), 0), (chat(1, "Other."), 10), (chat(3), 20))[2] == 0
    router = Router(a=PrefixCache(), b=PrefixCache(zeros_left_out=True))
    router.serve(chat(1), 0)
    router.host = "b"
    assert "prompt_tokens_details" not in router.serve(chat(3), 10)
    assert router.log[1].paid_again == router.log[0].prompt
