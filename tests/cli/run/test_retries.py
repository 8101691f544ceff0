"""An attempt that never reached the provider was not billed, so its retry leaves no doubt."""

PROGRAM = """
import httpx2, socket
with socket.socket() as closed:
    closed.bind(("127.0.0.1", 0))
    class Flaky(httpx2.HTTPTransport):
        def handle_request(self, request):
            if "x-stainless-retry-count" not in request.headers:
                request.url = request.url.copy_with(port=closed.getsockname()[1])
            return super().handle_request(request)
    client, url = httpx2.Client(transport=Flaky()), os.environ["MODEL_URL"] + "/v1/chat/completions"
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "word " * 5000}]}
    try:
        client.post(url, json=body)
    except httpx2.ConnectError:
        client.post(url, json=body, headers={"x-stainless-retry-count": "1"})
"""


def test_a_retry_after_a_refused_connection_passes_the_gate(run):
    result = run("--fail-over", "5", "--json", "summary.json", "--", *run.program(PROGRAM))
    assert (result.returncode, run.summary()["requests"]["value"]) == (0, 1), result.stderr
