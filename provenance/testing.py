"""For users' own tests."""

from .observer import Observer


def assert_stable_prefix(observer: Observer) -> None:
    """Fails, with the explanation, unless every request only appended to the one before it.

    Also fails if a request could not be observed, or if no two requests were compared.
    A cache miss with no change is the provider's doing, and passes.
    """
    __tracebackhide__ = True
    registry = observer._registry
    with registry.lock:
        live = registry.live()
        unstable = {conversation.serial for conversation in live if conversation.faults}
        compared = any(conversation.previous for conversation in live)
    if unstable:
        reports = [report for report in observer.reports() if report.conversation in unstable]
        explained = "\n".join(f"Conversation {report.conversation}: {report}" for report in reports)
        raise AssertionError(f"The prompt prefix is not stable.\n{explained}")
    if not live:
        raise AssertionError("Nothing was observed. Is the observer attached to the client or agent under test?")
    if not compared:
        raise AssertionError(
            "No conversation has two requests, so nothing was compared. Run one more step, or name it."
        )
