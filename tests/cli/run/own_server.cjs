// Asks a model of its own, which answers in brotli: once with `fetch`, and once over HTTP/2.
const { once } = require('node:events')
const { buffer } = require('node:stream/consumers')
const [http, http2, zlib] = ['http', 'http2', 'zlib'].map(require)

const usage = { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 0 } }
const body = model => JSON.stringify({ model, messages: [{ role: 'user', content: 'Hello' }] })
const path = '/v1/chat/completions'

async function serve(library) {
  const server = library.createServer(async (request, response) => {
    await buffer(request)
    response.setHeader('content-encoding', 'br')
    response.end(zlib.brotliCompressSync(JSON.stringify({ usage })))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

async function main() {
  const response = await fetch((await serve(http)) + path, { method: 'POST', body: body('a') })
  console.log(`${(await response.json()).usage.prompt_tokens}`)
  const stream = http2.connect(await serve(http2)).request({ ':method': 'POST', ':path': path })
  stream.end(body('b'))
  console.log(`${JSON.parse(zlib.brotliDecompressSync(await buffer(stream))).usage.prompt_tokens}`)
  process.exit(0)
}

main()
