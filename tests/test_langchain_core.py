"""The callback with langchain-core alone. The other tests' packages need a newer one than the oldest that works."""

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from provenance import Observer
from provenance.hosts.langchain import ProvenanceCallback

USAGE = {"input_tokens": 3_000, "output_tokens": 5, "total_tokens": 3_005, "input_token_details": {"cache_read": 0}}


def test_a_clock_and_its_usage_are_seen():
    observer = Observer()
    model = GenericFakeChatModel(messages=iter(AIMessage("Done.", usage_metadata=USAGE) for _ in range(2)))
    with observer.conversation("c"):
        for minute in range(2):
            messages = [("system", f"It is 09:0{minute}. " + "Be brief. " * 1_000), ("user", "Go on.")]
            model.invoke(messages, {"callbacks": [ProvenanceCallback(observer)]})
    report = observer.report("c")
    assert "system_changed" in [each.value.kind for each in report.findings]
    assert report.account.promptTokens.value == 6_000


def test_a_call_that_the_provider_ran_is_seen_in_the_content():
    observer, search = Observer(), {"type": "file_search", "vector_store_ids": ["vs_a"]}
    answer = AIMessage([{"type": "file_search_call", "id": "fs_a"}], usage_metadata=USAGE)
    with observer.conversation("c"):
        model = GenericFakeChatModel(messages=iter([answer]))
        model.invoke("Look it up.", {"callbacks": [ProvenanceCallback(observer)]}, tools=[search])
    assert [row.calls for row in observer.report("c").origins.value if row.name == "file_search"] == [1]
