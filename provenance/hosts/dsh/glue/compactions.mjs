// Hands over the host's compaction events, and for a summary the messages that it replaces.
import { attempt } from './plugin.mjs';
import { introduce } from './requests.mjs';

const eventAt = (session, seq) => session.eventAt?.(seq) ?? session.events[seq];

export function followCompaction(host, session, { type, data }) {
  const state = introduce(host, session);
  if (type === 'compaction/summary') host.notices?.afterCompaction(session);
  // An error and a summary have text, so they are sent at once and never wait in the queue.
  const failed = data.error !== undefined;
  if (failed) host.link.send(session, { op: 'failure', error: data.error, providerFailed: state.summariserFailed });
  noteEvent(host, session, type, data, failed);
  if (type === 'compaction/summary') audit(host, session, data);
}

/** After a restart: what was rewritten since the last request, and what the last summary lost. */
export function recallCompactions(host, session, events, lastAnswer) {
  const rewrites = events.filter(({ type }) => type === 'compaction/summary' || type === 'compaction/prune');
  for (const { type, data, seq } of rewrites) if (seq > lastAnswer) noteEvent(host, session, type, data, false);
  const summary = rewrites.findLast(({ type }) => type === 'compaction/summary');
  if (summary) audit(host, session, summary.data, { earlier: true, isLatest: summary.seq > lastAnswer });
}

export function workingDirectory(ctx, session) {
  return attempt(() => ctx.get('workingDirectory').get(session)) ?? session.header?.cwd;
}

function noteEvent({ link }, session, type, data, failed) {
  const indices = replaced(session, data)?.map((message) => link.of(session).places.get(message) ?? -1);
  link.note(session, { op: 'compaction', type, indices, failed });
}

function audit(host, session, data, when) {
  const history = replaced(session, data);
  const gone = new Set(history);
  host.link.send(session, {
    op: 'audit',
    history,
    positions: data.shadowedSeqs,
    turns: attempt(() => data.shadowedSeqs.map((seq) => turnOf(session, seq))),
    tools: attempt(() => session.requestHeader().tools.map((tool) => tool.name)),
    summary: data.summary,
    kept: session.deriveMessages().filter((message) => !gone.has(message)),
    cwd: workingDirectory(host.ctx, session),
    ...when,
  });
}

function replaced(session, { shadowedSeqs = [] }) {
  return attempt(() => shadowedSeqs.map((seq) => session.deriveEventMessage(eventAt(session, seq))));
}

/** A user's message does not say, but the start of its step does. */
function turnOf(session, seq) {
  while (seq > 0 && typeof eventAt(session, seq).data?.turn !== 'number') seq -= 1;
  return eventAt(session, seq).data.turn;
}
