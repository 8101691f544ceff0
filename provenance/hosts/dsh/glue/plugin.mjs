// The plugin's entry: it hands what the host shows to Python. No file here hashes, compares or keeps text.
import { followCompaction } from './compactions.mjs';
import { Link, attempt } from './link.mjs';
import { beside } from './locate.mjs';
import { notifier } from './notices.mjs';
import { Plugins } from './plugins.mjs';
import { python } from './python.mjs';
import { answerCommand, offerCommand, offerInspection } from './questions.mjs';
import { introduce, observePluginCall, observeStep, observeSummariser, usageOf } from './requests.mjs';

export const name = 'context-provenance';

const STRICTEST = { names: false, findings: 0, notify: false };
const CURE = 'Run "provenance dsh check", then restart.';

export async function apply(ctx, config) {
  const plugins = new Plugins(ctx);
  // By the host's loader, as a linked folder cannot see the host's packages. And a failed static import stops some hosts.
  const load = (name) => import(name).catch(() => ctx.get('loader').import(name));
  const llm = await load('@deepseek-ai/dsh-llm').catch(() => null);
  const prompts = await load('@deepseek-ai/dsh-system-prompt').catch(() => null);
  const runtime = llm?.isAgentLoopRequest ? await python(load) : { off: 'this host has no agent-loop seam' };

  // A user's own row replaces the whole config, so the installed options lie under it.
  const installed = attempt(() => JSON.parse(beside('./options.json'))) ?? STRICTEST;
  const { names, findings, notify, notifyInChat } = { ...installed, ...config };
  const notices = notify === true ? notifier(ctx, notifyInChat === true) : null;
  if (runtime.off) return stayOff(ctx, runtime, notices);

  const link = new Link(runtime, { names, findings });
  const host = { ctx, link, prompts, plugins, notices, ...services(ctx) };
  offerCommand(ctx, (agent, input) => answerCommand(host, agent, input, runtime.hello));
  offerInspection(host, runtime.hello);

  plugins.watchAssemblies((session, assembly) => (link.of(session).assembly = new WeakRef(assembly)));
  ctx.on('llm/stream', function (request, next) {
    if (request?.purpose === 'compaction') return observeSummariser(host, request, next);
    if (request?.purpose === 'session-title') return next();
    if (attempt(() => llm.isAgentLoopRequest(request)) === false) return observePluginCall(host, this, request, next);
    attempt(() => observeStep(host, request));
    return next();
  });
  ctx.on('session/event', (session, event) => void attempt(() => follow(host, session, event)));
  ctx.on('agent/disposed', ({ agent }) => void attempt(() => link.forget(agent.session)));
  ctx.effect(() => () => link.close());
}

function follow(host, session, { type, data }) {
  if (type === 'assistant/message') {
    host.link.note(session, { op: 'usage', ...usageOf(data) });
  } else if (type === 'turn/start') {
    host.notices?.beforeTurn(host, session);
  } else if (type === 'turn/end') {
    host.latest = new WeakRef(session);
    host.notices?.afterTurn(host, session);
  } else if (type.startsWith('compaction/')) {
    introduce(host, session);
    followCompaction(host, session, type, data);
  }
}

/** The host runs as usual, and each way of asking gives the reason. */
function stayOff(ctx, { off, cure }, notices) {
  const text = `Context provenance is off: ${off}.\n${cure ?? CURE}`;
  ctx.logger.warn(text);
  offerCommand(ctx, () => text);
  ctx.on('session/event', (session, { type }) => {
    if (type === 'turn/end') attempt(() => notices?.sayOff(session, text));
  });
}

/** Looked up once, and without the host's tracing proxy, which would be a third of the cost of a step. */
function services(ctx) {
  const found = {};
  for (const key of ['agents', 'sessionProjections']) {
    ctx.inject([key], (scope) => {
      found[key] = scope[key][Symbol.for('cordis.original')] ?? scope[key];
      scope.effect(() => () => delete found[key]);
    });
  }
  return {
    agentOf: (session) => found.agents.get(session.id),
    sessionOf: (id) => found.agents.get(id)?.session,
    initiator: () => found.agents.currentInitiator?.()?.session,
    projections: (session, keys) => attempt(() => found.sessionProjections.snapshot(session, keys).values),
  };
}
