// Hands over requests. Messages are deeply frozen, so one that Python has seen crosses as its old position only.
import { recallCompactions } from './compactions.mjs';
import { isChild } from './link.mjs';
import { attempt } from './plugin.mjs';

const PLAIN_SOURCES = ['user', 'model', 'tool'];
const PLAIN_SETTINGS = ['model', 'maxTokens', 'reasoningEffort', 'temperature'];
const RULE_SOURCES = ['agent-instructions', 'skill-catalog'];

/** An ordinary request of the agent loop. */
export function observeStep(host, request) {
  const session = host.sessionOf(request.sessionId);
  const state = introduce(host, session);
  const message = describe(session, state, request);

  // The host logs a new header whenever its tools or `system` differ from the last request's.
  const header = attempt(() => session.requestHeader());
  const sameHeader = header !== undefined && state.header?.deref() === header;
  if (sameHeader) message.header = undefined;
  if (!sameHeader || message.messages.some((part) => part.role === 'system')) message.sections = sections(host, state);
  message.unedited = host.plugins.uneditedIn(state.assembly?.deref());
  for (const part of message.messages) host.plugins.noteName(part.source?.kind);
  message.projections = host.breakdown(session);

  const mayWait = sameHeader && isPlain(message, state);
  const reply = mayWait ? host.link.sendSoon(session, message) : host.link.send(session, message);
  if (reply.failed) return host.link.note(session, { op: 'skip', reason: reply.failed, at: Date.now() / 1000 });
  if (reply.late) return;
  remember(state, request.messages, message.messages);
  if (!sameHeader) state.header = header && new WeakRef(header);
}

/** Whether a step only continues the dialogue. Its new messages are then in the log, and it has no other text. */
function isPlain({ messages: [known, ...added], settings, unedited }, state) {
  const appends = isAllOfTheLast(known, state) && added.every(({ source }) => PLAIN_SOURCES.includes(source?.kind));
  return appends && !unedited && Object.keys(settings).every((key) => PLAIN_SETTINGS.includes(key));
}

/** The call that asks for a summary. Its usage is read from the stream, as a refused summary has it in no event. */
export function observeSummariser(host, request, next) {
  const session = attempt(() => handOverSummariser(host, request));
  if (!session) return next();
  return withOutcome(next(), (outcome, { reason }) => {
    if (outcome.usage) host.link.note(session, { op: 'usage', ...outcome });
    host.link.of(session).summariserFailed = reason.kind === 'error';
  });
}

/** A call that a plugin makes for itself. Only its model and its usage are handed over, and none of its text. */
export function observePluginCall(host, service, request, next) {
  // One that names no session is put down to the agent in whose name it runs, or else to the turn that ended last.
  const session = attempt(() => host.sessionOf(request.sessionId) ?? host.initiator() ?? host.latest?.deref());
  if (!session) return next();
  const { provider, model } = request;
  const caller = attempt(() => host.plugins.callerOf(service));
  const source = attempt(() => request.messages.at(-1).source);
  const declared = { kind: source?.kind, plugin: source?.plugin };
  host.plugins.noteName(declared.kind);
  return withOutcome(next(), (outcome) => {
    if (!outcome.usage || !host.agentOf(session)) return;
    introduce(host, session);
    host.link.send(session, { op: 'pluginCall', provider, model, caller, source: declared, ...outcome });
    host.notices?.afterPluginCall(host, session);
  });
}

/** At first sight of a session, says whose child it is, and what it last sent if its log goes back further. */
export function introduce(host, session) {
  const state = host.link.of(session);
  if (state.introduced) return state;
  state.introduced = true;
  attempt(() => tieToParent(host, session));
  attempt(() => recall(host, session, state));
  return state;
}

/** Of an `assistant/message` event. What a missing count means depends on the adapter that served the request. */
export function usageOf({ usage, message }) {
  return { op: 'usage', usage, adapter: message?.source?.replayState?.response?.kind };
}

function tieToParent({ link, sessionOf }, session) {
  const parent = isChild(session) && sessionOf(session.header.parentSession);
  if (!parent) return;
  const fork = session.header.isSeeded === true || session.header.seedLength > 0;
  link.note(session, { op: 'child', parent: link.of(parent).id, fork });
}

/** Replays the log, in a copy that the host does not know of, up to the last request that was answered. */
function recall(host, session, state) {
  const events = session.snapshotEvents?.() ?? session.events;
  const answer = events.findLast((event) => event.type === 'assistant/message');
  if (!answer) return;
  const before = events.slice(0, answer.seq);
  const then = session.constructor.create(session.id, before, undefined, undefined, session.surface.projections);
  const { config, tools, system } = then.requestHeader();
  // From the live session, so that the next request holds these very objects.
  const messages = then.surface.nodes.map((seq) => session.deriveEventMessage(events[seq])).filter(Boolean);

  const message = describe(then, state, { ...config, tools, system, messages, toolHistory: then.toolHistory?.() });
  const began = before.findLast((event) => event.type === 'step/start') ?? answer;
  const reply = host.link.send(session, {
    ...message,
    ...usageOf(answer.data),
    op: 'recall',
    at: began.time / 1000,
    totals: host.projections(session, ['tokenUsage'])?.tokenUsage,
    sections: sections(host, state), // today's: they count only if they add up to that prompt
    left: attempt(() => rulesThatLeft(before, then.surface.nodes)),
  });
  if ('answer' in reply) remember(state, messages, message.messages);
  if (!isChild(session)) recallCompactions(host, session, events, answer.seq);
}

/** The messages with instruction files or skills that compaction has taken out of the history. */
function rulesThatLeft(events, nodes) {
  const present = new Set(nodes);
  const gone = events.filter(({ seq, surfaceOp }) => surfaceOp && !present.has(seq));
  const isSkill = ({ content: [first] }) => (first?.content?.[0] ?? first)?.text?.startsWith('<skill_content');
  const hasRules = (message) => RULE_SOURCES.includes(message.source?.kind) || isSkill(message);
  return gone.map(({ data }) => data.message ?? data).filter(hasRules);
}

function handOverSummariser(host, request) {
  const session = host.sessionOf(request.sessionId);
  const state = introduce(host, session);
  state.summariserFailed = false;
  const reply = host.link.send(session, { ...describe(session, state, request), op: 'summariser' });
  return reply.failed ? undefined : session;
}

/** Passes a stream on as it is, and tells `take` how it ended. */
async function* withOutcome(stream, take) {
  let usage;
  for await (const chunk of stream) {
    if (chunk?.type === 'usage') usage = chunk.usage;
    if (chunk?.type === 'finish') attempt(() => take({ usage, adapter: chunk.replayState?.response?.kind }, chunk));
    yield chunk;
  }
}

function describe(session, state, request) {
  const { messages, tools, toolHistory, system, provider, sessionId, signal, purpose, ...settings } = request;
  return {
    op: 'observe',
    provider,
    settings,
    messages: newOrByPosition(state, messages),
    header: { tools, system },
    context: attempt(() => session.requestContext()),
    announced: toolHistory?.updates?.length ? attempt(() => announcedTools(toolHistory)) : undefined,
  };
}

/** Each part is a new message, or a range `[start, end]` of positions in the last request. */
function newOrByPosition({ list, places }, messages) {
  // Comparing with the last list is far quicker than a look-up, as it touches no message. But that list may be gone.
  const last = list?.deref() ?? [];
  let same = 0;
  while (same < messages.length && (last[same] === messages[same] || places.get(messages[same]) === same)) same += 1;
  const parts = same ? [[0, same]] : [];
  for (let at = same; at < messages.length; at += 1) {
    const place = places.get(messages[at]);
    parts.push(place === undefined ? messages[at] : [place, place + 1]);
  }
  return parts;
}

function isAllOfTheLast(part, { count }) {
  return part?.[0] === 0 && part[1] === count;
}

function remember(state, messages, parts) {
  if (!isAllOfTheLast(parts[0], state)) Object.assign(state, { places: new WeakMap(), count: 0 });
  for (; state.count < messages.length; state.count += 1) state.places.set(messages[state.count], state.count);
  state.list = Object.isFrozen(messages) ? new WeakRef(messages) : undefined;
}

/** The tools that were added in the history, and so are not among those at the start of the prompt. */
function announcedTools({ tools, updates }) {
  const added = updates.flatMap((update) => update.additions.map((tool) => tool.name));
  return added.filter((name) => !tools.some((tool) => tool.name === name));
}

function sections({ prompts }, state) {
  return attempt(() => {
    const assembly = state.assembly.deref();
    const rendered = (section) => prompts.renderPrompt({ ...assembly, sections: [section] });
    return assembly.sections.map((section) => [section.name, rendered(section)]);
  });
}
