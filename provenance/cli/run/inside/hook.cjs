// Hooks a Node process: copies each request that may be a model's to `provenance run`. protocol.py has the messages,
// and link.py the reasons for what `Link` does. Which paths and headers matter comes from the command.
'use strict'
const channels = require('node:diagnostics_channel')
const fs = require('node:fs')

const START = Buffer.from('\xffprv', 'latin1')
const END = Buffer.from('\xfeend', 'latin1')
const NOTHING = Buffer.alloc(0)
const SENT_AGAIN = [307, 308] // the redirects that keep a request's body
const NOT_CONNECTED = 503 // as in hosts/hook/exchange.py: like a refusal, a request that was never sent is not billed
const UNDICIS = Symbol('provenance') // marks the sockets of undici, whose requests are seen before they get there
// Taken now, since a test may mock them.
const { statSync, writevSync } = fs
const now = process.hrtime.bigint
let rules

const quietly = action => (...given) => {
  try {
    return action(...given)
  } catch {}
}

class Link {
  constructor(address) {
    ;[, this.identity, this.path] = address.match(/^(\S+) (.*)$/)
    this.untold = 0
  }

  isTheCommands() {
    const status = statSync(this.path, { bigint: true, throwIfNoEntry: false })
    return `${status?.ino}-${status?.ctimeNs}` === this.identity
  }

  // A local socket connects at once. It is written to directly, so that `process.exit()` loses nothing.
  connect() {
    this.isGone ||= !this.isTheCommands()
    if (this.isGone) return
    const socket = require('node:net').connect(this.path).unref().on('error', () => {})
    this.isGone = !this.isTheCommands()
    if (!this.isGone) return socket
    socket.destroy()
  }

  send(kind, fields, payload = NOTHING) {
    if (!this.socket || this.socket.destroyed) this.socket = quietly(() => this.connect())()
    const parts = message(kind, fields, payload)
    const size = parts.reduce((sum, part) => sum + part.length, 0)
    const written = this.write(this.socket, parts)
    this.isStalled = written < size
    if (!written) this.untold++
    if (this.untold) {
      const aside = this.connect()
      if (this.write(aside, message('dropped', [this.untold], NOTHING))) this.untold = 0
      aside?.destroy()
    }
    return written === size
  }

  write(socket, parts) {
    let written = 0
    for (let waited = 0; socket && parts.length && !this.isGone; ) {
      try {
        let taken = writevSync(socket._handle.fd, parts)
        written += taken
        while (parts.length && taken >= parts[0].length) taken -= parts.shift().length
        if (parts.length) parts[0] = parts[0].subarray(taken)
        waited = 0
      } catch (error) {
        this.isGone = error.code === 'EPIPE'
        if (error.code !== 'EAGAIN' || this.isStalled || ++waited > rules.patience * 1000) break
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)
      }
    }
    return written
  }
}

function message(kind, fields, payload) {
  const head = Buffer.from([kind, now(), ...fields].map(field => `${field}`.replaceAll('\0', '\x01')).join('\0'))
  const sizes = Buffer.alloc(8)
  sizes.writeUInt32BE(head.length)
  sizes.writeUInt32BE(payload.length, 4)
  return [START, sizes, head, payload, END]
}

function mayBeForModel(method, path) {
  const bare = path.replace(/\/+$/, '')
  return rules.endings[method]?.some(each => bare.endsWith(each)) || rules.parts[method]?.some(each => path.includes(each))
}

// A frame's line and file as the user wrote them. tsx, for one, runs a TypeScript file as a single line.
function placeOf(frame) {
  let [line, name] = [frame.getLineNumber(), frame.getFileName()]
  const map = name.includes('/node_modules/') ? undefined : require('node:module').findSourceMap(name)
  const written = map?.findEntry(line - 1, frame.getColumnNumber() - 1)
  if (isFile(written?.originalSource)) [line, name] = [written.originalLine + 1, written.originalSource]
  return [line, name.startsWith('/') ? name : require('node:url').fileURLToPath(name)]
}

const isFile = name => /^(\/|file:)/.test(name)

// Innermost first, with the functions that await this one.
function stack() {
  const { prepareStackTrace, stackTraceLimit } = Error
  try {
    Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: rules.frames })
    return new Error().stack.filter(frame => isFile(frame.getFileName())).map(placeOf)
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit })
  }
}

const toldOf = new Set()
let links = []
let count = 0

// Node lists no ES modules, so of those only the files on a stack are known.
function introduce(frames) {
  const files = [process.argv[1] ?? '', ...frames.map(([, file]) => file), ...Object.keys(require.cache)]
  const news = files.filter(file => !toldOf.has(file) && toldOf.add(file))
  if (!news.length) return
  for (const link of links) link.send('process', ['node', process.pid, process.cwd()], Buffer.from(news.join('\0')))
}

// One request and its response. None of its functions throws.
function exchange(method, origin, target, header, frames) {
  const path = target.replace(/^\w+:\/\/[^/]*/, '').split('?')[0] // a proxy is given the whole URL
  if (!mayBeForModel(method, path) || links.every(link => link.isGone)) return
  frames = frames?.(path) ?? quietly(stack)() ?? []
  const number = ++count
  const chunks = []
  let open = [] // the links that have taken every message so far
  let size = 0
  let decode
  const send = (kind, fields, payload) => (open = open.filter(link => link.send(kind, [number, ...fields], payload)))
  const hold = chunk => (size += chunk.length) <= rules.largest && chunks.push(chunk)
  function held() {
    const all = chunks.splice(0)
    size = 0
    return all.length === 1 ? all[0] : Buffer.concat(all)
  }
  let isSent = false
  let body // until the answer begins: after a redirect, the command knows the request by it
  const steps = {
    body: (chunk, encoding) => isSent || hold(typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk),
    sent() {
      if (isSent) return
      isSent = true
      const url = new URL(origin)
      const refusal = size > rules.largest ? 'too_large' : ''
      const address = [method, url.hostname.replace(/[[\]]/g, ''), url.port, path]
      const calls = frames.map(frame => frame.join(':')).join('\n')
      body = held()
      quietly(introduce)(frames)
      open = links
      send('request', [...address, '', calls, refusal, ...rules.headers.map(name => header(name) ?? '')], refusal ? NOTHING : body)
    },
    answered(status, encoding = '') {
      steps.sent()
      if (SENT_AGAIN.includes(status)) {
        send('redirected', [], body)
        open = []
      }
      body = undefined
      // The command may lack the library for these two, so they are decoded here, at the end.
      decode = { br: 'brotliDecompressSync', zstd: 'zstdDecompressSync' }[encoding]
      send('answered', [status, decode ? '' : encoding])
    },
    chunk: chunk => (decode ? hold(Buffer.from(chunk)) : send('chunk', [], chunk)),
    end(how) {
      if (decode && open.length) {
        const options = { maxOutputLength: rules.largest, finishFlush: 1 } // for both, 1 takes a stream that is cut short
        const decoded = quietly(() => require('node:zlib')[decode](held(), options))()
        if (decoded) send('chunk', [], decoded)
        else how = 'lost'
      }
      send('end', [how])
      open = []
      body = undefined
      held()
    },
  }
  return Object.fromEntries(Object.entries(steps).map(([name, step]) => [name, quietly(step)]))
}

// Calls `action` with a method's arguments, and then the method.
function before(owner, name, action) {
  const method = owner[name]
  if (typeof method !== 'function') return false
  function apply(target, self, given) {
    quietly(() => action.apply(self, given))()
    return Reflect.apply(target, self, given)
  }
  owner[name] = new Proxy(method, { apply })
  return true
}

// Calls a method, and then `action` with its result.
function after(owner, name, action) {
  function apply(target, self, given) {
    const result = Reflect.apply(target, self, given)
    quietly(action)(result)
    return result
  }
  owner[name] = new Proxy(owner[name], { apply })
}

// Of a flat list of names and values, of HTTP/2's object, or of the text that older versions of undici have.
function headerIn(headers, name) {
  let list = typeof headers === 'string' ? headers.split(/: |\r\n/) : headers
  if (!Array.isArray(list)) list = Object.entries(list).flat()
  const at = list.findIndex((each, index) => index % 2 === 0 && `${each}`.toLowerCase() === name)
  return at < 0 ? undefined : `${list[at + 1]}`
}

// `fetch`, and every copy of undici that a program has bundled.
function hookUndici() {
  const exchanges = new WeakMap()
  const on = (name, action) => channels.subscribe(`undici:request:${name}`, quietly(action))
  channels.subscribe('undici:client:connected', quietly(({ socket }) => Object.defineProperty(socket, UNDICIS, { value: true })))
  const step = (name, action) => on(name, event => exchanges.has(event.request) && action(exchanges.get(event.request), event))

  // By the time that undici sends, the stack no longer shows who called `fetch`.
  const callers = []
  before(globalThis, 'fetch', (resource, options) => {
    const { pathname } = new URL(resource.url ?? resource)
    if (!mayBeForModel(options?.method?.toUpperCase() ?? resource.method ?? 'GET', pathname)) return
    callers.push({ pathname, frames: stack() })
    setImmediate(() => callers.splice(0)).unref()
  })
  const callerOf = path => {
    const at = callers.findIndex(caller => caller.pathname === path)
    return at < 0 ? undefined : callers.splice(at, 1)[0].frames
  }

  on('create', ({ request }) => {
    const header = name => (name === 'upgrade' && request.upgrade) || headerIn(request.headers, name)
    const found = exchange(request.method, request.origin, request.path, header, callerOf)
    if (!found) return
    exchanges.set(request, found)
    if (request.upgrade) found.sent()
    // Only the newer versions publish chunks.
    found.isTapped = before(request, 'onData', found.chunk) && before(request, 'onBodySent', found.body)
  })
  step('bodyChunkSent', (found, { chunk }) => found.isTapped || found.body(chunk))
  step('bodySent', found => found.sent())
  step('headers', (found, { response }) => {
    if (response.statusCode >= 200) found.answered(response.statusCode, headerIn(response.headers, 'content-encoding'))
  })
  step('bodyChunkReceived', (found, { chunk }) => found.isTapped || found.chunk(chunk))
  step('trailers', found => found.end('complete'))
  step('error', found => found.end('left'))
}

const isData = chunk => typeof chunk === 'string' || chunk instanceof Uint8Array
const pushed = found => chunk => (chunk ? found.chunk(chunk) : found.end('complete'))

// A listener for 'error' itself would keep the error from ending a program that has none.
function followEnd(request, found) {
  request.once(require('node:events').errorMonitor, error => isNotConnected(error) && found.answered(NOT_CONNECTED))
  request.once('close', () => found.end('left'))
}

// http2 gives the socket's error as a cause, and a host with several addresses gives an error for each.
function isNotConnected(error) {
  const causes = [error, error?.cause].flatMap(each => each?.errors ?? each)
  return causes.some(each => ['connect', 'getaddrinfo'].includes(each?.syscall))
}

// `http` and `https`, under axios, node-fetch and older SDKs.
function hookHttp() {
  const exchanges = new WeakMap()
  const { prototype } = require('node:http').ClientRequest
  function written(chunk, encoding) {
    if (!exchanges.has(this)) {
      const origin = `${this.protocol}//${this.getHeader('host') ?? this.host}`
      const found = exchange(this.method, origin, this.path, name => this.getHeader(name))
      exchanges.set(this, found)
      if (found) followEnd(this, found)
    }
    if (isData(chunk)) exchanges.get(this)?.body(chunk, encoding)
  }
  before(prototype, 'write', written)
  before(prototype, 'end', function (...given) {
    written.apply(this, given)
    exchanges.get(this)?.sent()
  })
  channels.subscribe('http.client.response.finish', quietly(({ request, response }) => {
    const found = exchanges.get(request)
    if (!found) return
    found.answered(response.statusCode, response.headers['content-encoding'])
    before(response, 'push', pushed(found))
  }))
}

// `http2`, under Bedrock's SDK.
function hookHttp2() {
  function tap(stream) {
    if (stream.session?.socket?.[UNDICIS]) return
    const headers = stream.sentHeaders
    const origin = `${headers[':scheme']}://${headers[':authority'] ?? headers.host}`
    const found = exchange(headers[':method'], origin, headers[':path'], name => headerIn(headers, name))
    if (!found) return
    before(stream, 'write', found.body)
    before(stream, 'end', (chunk, encoding) => {
      if (isData(chunk)) found.body(chunk, encoding)
      found.sent()
    })
    // The first chunks can arrive before the event that has the status.
    const early = []
    let take = chunk => early.push(chunk)
    before(stream, 'push', chunk => take(chunk))
    stream.once('response', answer => {
      found.answered(answer[':status'], answer['content-encoding'])
      take = pushed(found)
      early.splice(0).forEach(take)
    })
    followEnd(stream, found)
  }
  const [major, minor] = process.versions.node.split('.').map(Number)
  if (major > 24 || (major === 24 && minor >= 1)) {
    return channels.subscribe('http2.client.stream.created', quietly(({ stream }) => tap(stream)))
  }
  // Before that channel there is only this way, which loads the module in every process: 20 ms and 5 MB.
  const http2 = require('node:http2')
  after(http2, 'connect', session => after(session, 'request', tap))
}

// Notices a request that goes past all of these, by its first line.
function watchSockets() {
  before(require('node:net').Socket.prototype, 'write', function (chunk) {
    if (this._httpMessage || this._isStdio || this[UNDICIS] || `${chunk.slice(0, 5)}` !== 'POST ') return
    const [, path] = `${chunk.slice(0, 4096)}`.match(/^POST (?:\w+:\/\/[^/ ]*)?([^? ]*)\S* HTTP\/1\.\d\r\n/) ?? []
    if (path && mayBeForModel('POST', path)) links.forEach(link => link.send('unseen', ['POST', path]))
  })
}

quietly(() => {
  const loaded = Symbol.for('provenance.run') // a command within a command may be another installation
  if (process[loaded]) return
  Object.defineProperty(process, loaded, { value: true })
  rules = JSON.parse(process.env.PROVENANCE_RUN_RULES)
  links = process.env.PROVENANCE_RUN.split('\n').map(address => new Link(address))
  for (const hook of [hookUndici, hookHttp, hookHttp2, watchSockets]) quietly(hook)()
})()
