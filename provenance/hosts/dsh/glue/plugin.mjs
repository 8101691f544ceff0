// Hands what the host shows to Python. Nothing here hashes, compares or classifies, and nothing keeps text.
import { beside, python } from './python.mjs';

export const name = 'context-provenance';

export async function apply(ctx, config) {
  // Imported here, because on some hosts a failed static import stops the boot.
  const llm = await import('@deepseek-ai/dsh-llm').catch(() => null);
  const prompts = await import('@deepseek-ai/dsh-system-prompt').catch(() => null);
  const runtime = llm?.isAgentLoopRequest ? await python() : { off: 'this host has no agent-loop seam' };
  const off = runtime.off && `Context provenance is off: ${runtime.off}. Run "provenance dsh check", then restart.`;
  if (off) ctx.logger.warn(off);
  // A user's own row replaces the whole config, so the installed options lie under it. Without them, be strict.
  const options = { ...(attempt(() => JSON.parse(beside('./options.json'))) ?? { names: false, findings: 0 }), ...config };
  const link = off ? null : connect(runtime, { names: options.names, findings: options.findings });

  // Looked up once, and without the host's tracing proxy, which would be a third of the cost of a step.
  const services = {};
  for (const key of ['agents', 'sessionProjections']) {
    ctx.inject([key], (scope) => {
      services[key] = scope[key][Symbol.for('cordis.original')] ?? scope[key];
      scope.effect(() => () => delete services[key]);
    });
  }
  const ask = async (op, agent, signal, input) =>
    link.send({ op, agent: link.of(agent.session).id, input, ...(await inventory(ctx, services, agent, signal, op)) });

  ctx.inject(['commands'], (scope) => {
    scope.commands.register({
      name: 'provenance',
      description: 'Show what changed in the context, and what it cost in prompt cache',
      handler: async ({ agent, signal }) => ({
        kind: 'success',
        text: off || ((await ask('command', agent, signal)).answer ?? runtime.hello.noAnswer.note),
      }),
    });
  });
  if (off) return;

  ctx.inject(['cordisInspect'], (scope) => {
    const query = async (method, input, { agent, signal }) =>
      (await ask(method, agent, signal, input)).answer ?? runtime.hello.noAnswer;
    scope.effect(() => scope.cordisInspect.register({ manifest: runtime.hello.manifest, query }));
  });
  ctx.on('system-prompt/assemble', async (_, context, next) => {
    const assembly = await next();
    attempt(() => (link.of(context.agent.session).assembly = new WeakRef(assembly)));
    return assembly;
  });
  ctx.on('llm/stream', (request, next) => {
    attempt(() => llm.isAgentLoopRequest(request) && observe(services, link, prompts, request));
    return next();
  });
  ctx.on('session/event', (session, event) => void attempt(() => follow(ctx, link, session, event)));
  ctx.on('agent/disposed', ({ agent }) => void attempt(() => link.forget(agent.session)));
  ctx.effect(() => link.close);
}

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Each agent's number in Python, and a queue of small notes that ride along with the next call. */
function connect(runtime, options) {
  const states = new WeakMap();
  const live = new Set();
  let notes = [];
  const note = (op) => void notes.push(JSON.stringify({ ...op, options }));
  const send = (op) => {
    const line = attempt(() => JSON.stringify({ ...op, options }));
    if (line === undefined) return { failed: 'unsupported_value' };
    if (line.length > runtime.hello.maxCharacters) return { failed: 'too_large' };
    const reply = attempt(() => runtime.call([...notes, line].join('\n'))) ?? { failed: 'error' };
    notes = reply.failed === 'busy' ? notes.slice(-10000) : [];
    return reply;
  };
  const drop = (...ids) => {
    for (const agent of ids) if (live.delete(agent)) note({ op: 'forget', agent });
    send({ op: 'flush' });
  };
  const collected = new FinalizationRegistry(drop);
  const of = (session) => {
    if (!states.has(session)) {
      // `places` says where each of the last request's `count` messages stood, without holding it.
      states.set(session, { id: ++runtime.agents, places: new WeakMap(), count: 0 });
      live.add(runtime.agents);
      collected.register(session, runtime.agents);
    }
    return states.get(session);
  };
  const forget = (session) => {
    if (states.has(session)) drop(states.get(session).id);
    states.delete(session);
  };
  return { of, note, send, forget, close: () => drop(...live) };
}

function observe(services, link, prompts, request) {
  const { session } = services.agents.get(request.sessionId);
  const state = link.of(session);
  const { messages, tools, toolHistory, system, provider, sessionId, signal, ...settings } = request;

  // Messages are deeply frozen, so one that Python has seen crosses as a range of its old positions.
  const parts = [];
  let range = null;
  for (const message of messages) {
    const index = state.places.get(message) ?? -1;
    if (index >= 0 && range?.[1] === index) range[1] += 1;
    else parts.push((range = index < 0 ? null : [index, index + 1]) ?? message);
  }
  // The host logs a new header whenever its tools or `system` differ from the last request's.
  const header = attempt(() => session.requestHeader());
  const sameHeader = header !== undefined && state.header?.deref() === header;
  const newPrompt = !sameHeader || parts.some((part) => part.role === 'system');

  const reply = link.send({
    op: 'observe',
    agent: state.id,
    provider,
    settings,
    messages: parts,
    header: sameHeader ? undefined : { tools, system },
    sections: newPrompt ? attempt(() => sections(prompts, state.assembly.deref())) : undefined,
    announced: attempt(() => announced(toolHistory)),
    context: attempt(() => session.requestContext()),
    projections: projections(services, session, ['contextBreakdown']),
  });
  if (reply.failed) return link.note({ op: 'skip', agent: state.id, reason: reply.failed });
  const appended = !reply.late && parts[0]?.[0] === 0 && parts[0][1] === state.count;
  if (!appended) Object.assign(state, { places: new WeakMap(), count: 0 });
  if (reply.late) return void (state.header = undefined); // taken or not, send it all again

  for (; state.count < messages.length; state.count += 1) state.places.set(messages[state.count], state.count);
  if (!sameHeader) state.header = header && new WeakRef(header);
}

function announced({ tools, updates }) {
  const added = updates.flatMap((update) => update.additions.map((tool) => tool.name));
  return added.filter((name) => !tools.some((tool) => tool.name === name));
}

function sections(prompts, assembly) {
  return assembly.sections.map((section) => [section.name, prompts.renderPrompt({ ...assembly, sections: [section] })]);
}

function projections(services, session, keys) {
  return attempt(() => services.sessionProjections.snapshot(session, keys).values);
}

function directory(ctx, session) {
  return attempt(() => ctx.get('workingDirectory').get(session)) ?? session.header?.cwd;
}

function follow(ctx, link, session, { type, data }) {
  if (type === 'assistant/message') return link.note({ op: 'usage', agent: link.of(session).id, usage: data.usage });
  if (!type.startsWith('compaction/')) return;
  const state = link.of(session);
  const positions = data.shadowedSeqs ?? [];
  const history = attempt(() =>
    positions.map((seq) => session.deriveEventMessage(session.eventAt?.(seq) ?? session.events[seq])),
  );
  const indices = history?.map((message) => state.places.get(message) ?? -1);
  link.note({ op: 'compaction', agent: state.id, type, indices, failed: data.error !== undefined });
  if (type !== 'compaction/summary') return;
  const replaced = new Set(history);
  const kept = session.deriveMessages().filter((message) => !replaced.has(message));
  const cwd = directory(ctx, session);
  link.send({ op: 'audit', agent: state.id, history, positions, summary: data.summary, kept, cwd });
}

/** What the host shows only when asked. A service that is missing, fails or hangs loses only its own field. */
async function inventory(ctx, services, agent, signal, op) {
  if (op !== 'report') return {};
  const optional = (action) =>
    new Promise((resolve) => {
      setTimeout(resolve, 3000).unref();
      Promise.resolve().then(action).then(resolve, () => resolve());
    });
  const cwd = directory(ctx, agent.session);
  const [skills, plugins] = await Promise.all([
    optional(async () => {
      const { complete, skills } = await ctx.get('skills').snapshot({ cwd, scope: agent, signal });
      return { complete, entries: skills.map(({ name, source, provider }) => ({ name, source, provider })) };
    }),
    optional(async () => {
      const { entries } = await ctx.get('pluginInventory').list();
      return entries.map(({ moduleName, enabled, fiberPhase }) => ({ moduleName, enabled, fiberPhase }));
    }),
  ]);
  return { skills, plugins, projections: projections(services, agent.session, ['contextBreakdown', 'contextPressure']) };
}
