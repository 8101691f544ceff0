"""Another tool's patch and ours each come off alone, whichever went on first."""

import io

import pytest
import requests

import provenance

RequestsInstrumentor = pytest.importorskip("opentelemetry.instrumentation.requests").RequestsInstrumentor
unwrap = pytest.importorskip("opentelemetry.instrumentation.utils").unwrap
wrapt = pytest.importorskip("wrapt")


class Offline(requests.adapters.BaseAdapter):
    def send(self, request, **_):
        response = requests.Response()
        response.status_code, response.raw, response.request = 200, io.BytesIO(b"{}"), request
        return response


def opentelemetry(seen):
    RequestsInstrumentor().instrument(request_hook=lambda *_: seen.append(1))
    return RequestsInstrumentor().uninstrument


def wrapt_patch(seen):
    def wrapper(send, _session, arguments, options):
        seen.append(1)
        return send(*arguments, **options)

    wrapt.wrap_function_wrapper(requests.Session, "send", wrapper)
    return lambda: unwrap(requests.Session, "send")


@pytest.mark.parametrize("off", [("theirs", "ours"), ("ours", "theirs")])
@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize("tool", [opentelemetry, wrapt_patch])
def test_either_comes_off_alone(monkeypatch, tool, ours_first, off):
    original, seen = requests.Session.send, []
    monkeypatch.setattr(requests.Session, "send", original)  # to be put back
    if ours_first:
        provenance.init()
    removals = {"theirs": tool(seen), "ours": (observer := provenance.init()).close}
    session = requests.Session()
    session.mount("http://", Offline())

    def who_sees():
        before = len(seen), observer.summary().requests.value
        session.post("http://127.0.0.1/v1/chat/completions", json={"model": f"m{before}", "messages": []})
        return {"theirs": len(seen) - before[0], "ours": observer.summary().requests.value - before[1]}

    assert who_sees() == {"theirs": 1, "ours": 1}
    removals[off[0]]()
    assert who_sees() == {off[0]: 0, off[1]: 1}
    removals[off[1]]()
    assert who_sees() == {"theirs": 0, "ours": 0} and vars(requests.Session)["send"] is original
