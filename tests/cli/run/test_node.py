"""A Node program's request counts once, whichever way it takes, and is traced to the line that the user wrote."""

import json
import shutil

import pytest

from .conftest import GATE, JSON, NODE_AGENT, needs_node

pytestmark = needs_node

# A model that redirects what comes to /old, and answers in gzip.
PRELUDE = """
const { once } = require('node:events')
const { buffer } = require('node:stream/consumers')
const [http, http2, net, zlib] = ['http', 'http2', 'net', 'zlib'].map(require)
const usage = { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 0 } }
const path = '/v1/chat/completions'
const post = model => ({ method: 'POST', body: JSON.stringify({ model, messages: [{ role: 'user', content: 'Hi' }] }) })
async function serve(library) {
  const server = library.createServer(async (request, response) => {
    await buffer(request)
    if (request.url.startsWith('/old')) response.writeHead(307, { location: request.url.slice(4) }).end('Moved')
    else response.writeHead(200, { 'content-encoding': 'gzip' }).end(zlib.gzipSync(JSON.stringify({ usage })))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return [`http://127.0.0.1:${server.address().port}`, server]
}
"""


def node(run, code):
    (run.folder / "app.cjs").write_text(f"{PRELUDE}async function main() {{{code}}}\nmain().then(() => process.exit())")
    result = run(*JSON, *GATE, "node", "app.cjs")
    summary = run.summary()
    return result, summary["requests"]["value"], summary["withoutUsage"]["value"]


def test_a_redirect_is_the_same_request(run):
    code = """
        const [url] = await serve(http)
        const ask = async model => (await fetch(`${url}/old/old${path}`, post(model))).text()
        await Promise.all(['a', 'a', 'b'].map(ask))
    """
    result, requests, without_usage = node(run, code)
    assert (result.returncode, requests, without_usage) == (0, 3, {}), result.stderr
    assert run.summary()["account"]["promptTokens"]["value"] == 300


def test_a_redirect_that_is_not_followed_hides_no_other_request(run):
    code = """
        const [url] = await serve(http)
        await (await fetch(`${url}/old${path}`, { ...post('a'), redirect: 'manual' })).text()
        await (await fetch(url + path, post('b'))).text()
    """
    _, requests, _ = node(run, code)
    assert requests == 2 and run.summary()["models"]["value"] == {"a": 1, "b": 1}


def test_fetch_over_http2_counts_once(run):
    code = """
        const [url] = await serve(http2)
        await fetch('data:,')  // which loads Node's own undici
        const Agent = globalThis[Symbol.for('undici.globalDispatcher.1')].constructor
        function connect({ port }, done) {
          const socket = net.connect(port, '127.0.0.1', () => done(null, Object.assign(socket, { alpnProtocol: 'h2' })))
        }
        await (await fetch(url + path, { ...post('a'), dispatcher: new Agent({ allowH2: true, connect }) })).text()
    """
    result, requests, without_usage = node(run, code)
    assert (result.returncode, requests, without_usage) == (0, 1, {}), result.stderr
    assert run.summary()["account"]["promptTokens"]["value"] == 100


@pytest.mark.parametrize(
    "request_",
    [
        "http.request(url + path, { method: 'POST' })",
        "http2.connect(url).on('error', () => {}).request({ ':method': 'POST', ':path': path })",
    ],
    ids=["http", "http2"],
)
def test_a_request_that_got_no_connection_has_failed(run, request_):
    code = f"""
        const [url, server] = await serve(http)
        await once(server.close(), 'close')
        const request = {request_}
        request.end(post('a').body)
        await once(request, 'error')
    """
    assert node(run, code)[1:] == (1, {"failed": 1})


def test_a_source_map_gives_the_line_that_was_written(run):
    shutil.copy(NODE_AGENT, run.folder)
    mappings = "AAyCA" + ";AAAA" * 40  # every line stands for line 42
    (run.folder / "agent.map").write_text(json.dumps({"version": 3, "sources": ["agent.ts"], "mappings": mappings}))
    with (run.folder / "agent.mjs").open("a") as file:
        file.write("//# sourceMappingURL=agent.map\n")
    assert "Sent from: agent.ts:42\n" in run("node", "--enable-source-maps", "agent.mjs", "fetch").stderr
