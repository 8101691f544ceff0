// Hands what the host shows to Python. No file here hashes, compares or keeps text.
import { followCompaction } from './compactions.mjs';
import { Link } from './link.mjs';
import { beside } from './locate.mjs';
import { notifier } from './notices.mjs';
import { attempt } from './plugin.mjs';
import { python } from './python.mjs';
import { answerCommand, offerCommand, offerInspection } from './questions.mjs';
import { observePluginCall, observeStep, observeSummariser, usageOf } from './requests.mjs';

const PACKAGES = ['@deepseek-ai/dsh-llm', '@deepseek-ai/dsh-system-prompt', '@deepseek-ai/dsh-agent-instructions'];
const BREAKDOWN = ['contextBreakdown'];
const STRICTEST = { names: false, findings: 0, notify: false };

export async function start(ctx, config, plugins) {
  // By the host's loader, as a linked folder cannot see the host's packages. And a failed static import stops some hosts.
  const load = (name) => import(name).catch(() => ctx.get('loader').import(name));
  const [llm, prompts, rules] = await Promise.all(PACKAGES.map((name) => load(name).catch(() => null)));
  const runtime = llm?.isAgentLoopRequest ? await python(load) : { off: 'this host has no agent-loop seam' };

  // A user's own row replaces the whole config, so the installed options lie under it.
  const installed = attempt(() => JSON.parse(beside('./options.json'))) ?? STRICTEST;
  const { names, findings, notify, notifyInChat } = { ...installed, ...config };
  const notices = notify === true ? notifier(ctx, notifyInChat === true) : null;
  if (runtime.off) return stayOff(ctx, runtime, notices, installed.profile ?? ctx.get('profileContext')?.name);

  const link = new Link(runtime, { names, findings });
  const host = { ctx, link, prompts, rules, plugins, notices, noAnswer: runtime.hello.noAnswer, ...services(ctx) };
  offerCommand(ctx, (agent, input) => answerCommand(host, agent, input));
  offerInspection(host, runtime.hello.manifest);

  plugins.watchAssemblies((session, assembly) => (link.of(session).assembly = new WeakRef(assembly)));
  ctx.on('llm/stream', function (request, next) {
    if (request?.purpose === 'compaction') return observeSummariser(host, request, next);
    if (request?.purpose === 'session-title') return next();
    if (attempt(() => llm.isAgentLoopRequest(request)) === false) return observePluginCall(host, this, request, next);
    attempt(() => observeStep(host, request));
    return next();
  });
  ctx.on('session/event', (session, event) => {
    if (FOLLOWED.has(event?.type)) attempt(() => FOLLOWED.get(event.type)(host, session, event));
  });
  ctx.on('agent/disposed', ({ agent }) => void attempt(() => link.forget(agent.session)));
  ctx.effect(() => () => link.close());
}

/** By the type of the event. A step has many others, which are passed over at once. */
const FOLLOWED = new Map([
  ['assistant/message', noteUsage],
  ['turn/start', (host, session) => host.notices?.beforeTurn(host, session)],
  ['turn/end', endTurn],
  ...['start', 'summary', 'prune', 'end'].map((step) => [`compaction/${step}`, followCompaction]),
]);

function noteUsage(host, session, { data, surfaceOp }) {
  if (surfaceOp === 'append') host.link.note(session, usageOf(data)); // any other rewrites an old answer
}

function endTurn(host, session) {
  host.latest = new WeakRef(session);
  attempt(() => host.notices?.afterTurn(host, session));
  host.link.send(session, { op: 'turnEnd' }); // takes the waiting steps along, and learns whether one was lost
}

/** The host runs as usual, and each way of asking gives the reason. */
function stayOff(ctx, { off, cure }, notices, profile = 'NAME') {
  const typed = /^[\w.-]+$/.test(profile) ? profile : `"${profile}"`;
  const text = `Context provenance is off: ${off}.\n${cure ?? `For the cure, run: provenance dsh check --profile ${typed}`}`;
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
    // Unlike `snapshot`, this does not first go through all the other projections.
    breakdown: (session) => attempt(() => found.sessionProjections.cachedSnapshot(session, BREAKDOWN).values),
    projections: (session, keys) => attempt(() => found.sessionProjections.snapshot(session, keys).values),
  };
}
