// The same agent for Node: `agent.mjs fetch|http [stream]`.
import http from 'node:http'

const [client, stream] = process.argv.slice(2)
const url = `${process.env.MODEL_URL}/v1/chat/completions?key=secret-query`
const rules = Array.from({ length: 1200 }, (_, number) => `Rule ${number}: zebra-marker 构建.`).join(' ')
const headers = { authorization: 'secret-key' }

const clients = {
  fetch: async body => (await fetch(url, { method: 'POST', headers, body })).text(),
  http: body =>
    new Promise(resolve => {
      const options = { method: 'POST', headers: { ...headers, 'content-length': Buffer.byteLength(body) } }
      const request = http.request(url, options, response => response.resume().on('end', resolve))
      request.write(body.slice(0, 9))
      request.end(body.slice(9))
    }),
}

const history = []
for (const turn of [0, 1, 2]) {
  history.push({ role: 'user', content: `Detail ${turn}. `.repeat(100) })
  const messages = [{ role: 'system', content: `It is 09:0${turn}. ${rules}` }, ...history]
  const more = stream ? { stream: true, stream_options: { include_usage: true } } : {}
  await clients[client](JSON.stringify({ model: 'gpt-4.1', messages, ...more }))
  history.push({ role: 'assistant', content: 'Done.' })
}
process.exit(0)
