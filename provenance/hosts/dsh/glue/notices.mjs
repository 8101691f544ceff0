// The answer at the end of a turn, unasked. It never reaches the model, and only in the chat does it reach the log.
import { appOf } from './apps.mjs';
import { isChild } from './link.mjs';
import { attempt } from './plugin.mjs';
import { forTheScreen, inventory, listOversizeRules, listSkills, orNothing } from './questions.mjs';

const IN_CHAT = 'notice'; // the word after `/provenance` by which a notice is shown there

export function notifier(ctx, inChat) {
  let app;
  let saidOff = false;
  const skills = new WeakMap();
  const oversizeRules = new WeakMap();
  const forChat = new WeakMap();

  // A child's turn is not the user's: what it paid is told with its parent's.
  const appFor = (session) => (isChild(session) ? 'child' : (app ??= appOf(enabledModules(ctx))));
  const isTerminal = (to) => to === 'headless' || to === 'acp';
  const getsNotices = (to) => isTerminal(to) || (to === 'other' && inChat);

  function tellNews(host, session) {
    const to = appFor(session);
    if (!getsNotices(to)) return;
    const question = { op: 'notice', inChat: to === 'other', oversize: oversizeRules.get(session), ...forTheScreen(host) };
    // A healthy turn has the answer null. Silence for no answer at all would pass for that.
    const { answer: text = `provenance: ${host.noAnswer.note}` } = host.link.send(session, question);
    if (!text) return;
    if (isTerminal(to)) return write(process.stderr, text);
    forChat.set(session, text);
    // Later, since a command adds to the log, which cannot be done while the host tells of another event.
    const { signal } = new AbortController();
    const show = async () => ctx.get('commands').execute(host.agentOf(session), `/provenance ${IN_CHAT}`, [], signal);
    setImmediate(() => show().catch(() => {}));
  }

  return {
    /** The end of a turn cannot wait for the host to look on the disk, so that is done while the turn runs. */
    beforeTurn(host, session) {
      const to = appFor(session);
      const keep = (table, lookUp) => orNothing(lookUp).then((found) => table.set(session, found));
      if (to === 'sdk') keep(skills, listSkills(host, host.agentOf(session)));
      const isClear = oversizeRules.get(session)?.length === 0; // a look takes as long as a step, so one is then enough
      if (!isClear && (to === 'sdk' || getsNotices(to))) keep(oversizeRules, listOversizeRules(host, session));
    },
    /** The host then reads the instruction files anew, and one may have grown since the last look. */
    afterCompaction: (session) => oversizeRules.delete(session),
    afterTurn(host, session) {
      if (appFor(session) !== 'sdk') return tellNews(host, session);
      const shown = { skills: skills.get(session), oversize: oversizeRules.get(session), ...inventory(host, session) };
      tellClient(session, { report: host.link.send(session, { op: 'result', ...shown }).answer });
    },
    /** A plugin's own call often ends after the turn that set it off. */
    afterPluginCall(host, session) {
      if (attempt(() => host.agentOf(session).status) === 'idle') tellNews(host, session);
    },
    takeForChat(session, input) {
      const text = input?.trim() === IN_CHAT ? forChat.get(session) : undefined;
      if (text) forChat.delete(session);
      return text;
    },
    sayOff(session, text) {
      const to = appFor(session);
      if (to === 'sdk') {
        tellClient(session, { off: text });
      } else if (isTerminal(to) && !saidOff) {
        saidOff = true;
        write(process.stderr, text);
      }
    },
  };
}

function enabledModules(ctx) {
  return [...ctx.get('loader').entries()].filter((entry) => !entry.disabled).map((entry) => entry.options.name);
}

/** One whole line in one write, so that it cannot be mixed with the host's own. */
function tellClient(session, content) {
  const notification = { jsonrpc: '2.0', method: 'provenance.report', params: { sessionId: session.id, ...content } };
  write(process.stdout, JSON.stringify(notification));
}

function write(stream, line) {
  // If the reader has gone, the stream emits an error after this callback. Unheard, that would end the host.
  stream.write(`${line}\n`, (error) => {
    if (error) stream.once('error', () => {});
  });
}
