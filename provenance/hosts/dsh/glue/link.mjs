// The line to Python: a number for each agent, and one JSON object a line for each message.
import { attempt } from './plugin.mjs';

const MAX_WAITING_NOTES = 10_000;
// Between two steps the host's work pushes Python out of the processor's caches, which triples the cost of the next.
// Steps that cross together pay for that once. Eight of them hold the host up for about 3 ms.
const STEPS_IN_A_CALL = 8;

/** Stands for one of the host's messages until it is sent, without keeping it alive. */
class Borrowed extends WeakRef {
  toJSON() {
    return this.deref(); // if it is gone, Python counts the request as not observed
  }
}

/** What the glue remembers of the last request that Python took. */
function nothingSent() {
  return {
    places: new WeakMap(), // where each message stood
    count: 0, // of those messages
    list: undefined, // a weak reference to the list of them
    header: undefined, // a weak reference to the tools and system prompt
  };
}

export class Link {
  #runtime;
  #options;
  #states = new WeakMap();
  #live = new Set();
  #notes = [];
  #waitingSteps = 0; // among the notes
  #collected = new FinalizationRegistry((id) => this.#drop([id]));

  constructor(runtime, options) {
    this.#runtime = runtime;
    this.#options = options;
  }

  /** What the glue remembers of a session. It holds none of the host's objects alive. */
  of(session) {
    let state = this.#states.get(session);
    if (state) return state;
    state = {
      id: ++this.#runtime.agents,
      ...nothingSent(),
      assembly: undefined, // a weak reference to the system prompt's sections
      introduced: false,
      summariserFailed: false,
    };
    this.#states.set(session, state);
    this.#live.add(state.id);
    this.#collected.register(session, state.id);
    return state;
  }

  /** Queues a message that has no text. It rides along with the next call, which saves one. */
  note(session, message) {
    this.#notes.push(this.#addressed(this.of(session).id, message));
  }

  /** Returns `{answer}`, `{failed}` with a reason, or `{late}` if Python lacks the last request or is still at work. */
  send(session, message) {
    const reply = this.#call(this.of(session).id, message);
    if (reply.late) Object.assign(this.of(session), nothingSent()); // no position is sure, so all is sent again
    return reply;
  }

  /** As `send`, for a step whose only text is in messages that the session holds. It may wait for the next few. */
  sendSoon(session, step) {
    if (this.#waitingSteps + 1 >= STEPS_IN_A_CALL) return this.send(session, step);
    this.#waitingSteps += 1;
    step.messages = step.messages.map((part) => (Array.isArray(part) ? part : new Borrowed(part)));
    step.at = Date.now() / 1000;
    this.note(session, step);
    return {};
  }

  forget(session) {
    const state = this.#states.get(session);
    if (state) this.#drop([state.id]);
    this.#states.delete(session);
  }

  close() {
    this.#drop([...this.#live]);
  }

  #drop(ids) {
    for (const id of ids) {
      if (this.#live.delete(id)) this.#notes.push(this.#addressed(id, { op: 'forget' }));
    }
    this.#call(undefined, { op: 'flush' });
  }

  #addressed(agent, message) {
    message.agent = agent;
    message.options = this.#options;
    return message;
  }

  /** Returns `{line}`, or `{failed}` with the reason. */
  #write(message) {
    const line = attempt(() => JSON.stringify(message));
    if (line === undefined) return { failed: 'unsupported_value' };
    return line.length > this.#runtime.hello.maxCharacters ? { failed: 'too_large' } : { line };
  }

  /** A step that waited and cannot be written is counted as not observed, and takes no other note with it. */
  #lineOf(note) {
    const { line, failed } = this.#write(note);
    if (line || note.op !== 'observe') return line;
    return JSON.stringify(this.#addressed(note.agent, { op: 'skip', reason: failed, at: note.at }));
  }

  #call(agent, message) {
    const { line, failed } = this.#write(this.#addressed(agent, message));
    if (failed) return { failed };
    const lines = [...this.#notes.map((note) => this.#lineOf(note)), line];
    const reply = attempt(() => this.#runtime.call(lines.join('\n'))) ?? { failed: 'error' };
    const taken = reply.failed !== 'busy';
    this.#notes = taken ? [] : this.#notes.slice(-MAX_WAITING_NOTES);
    if (taken) this.#waitingSteps = 0;
    return reply;
  }
}

export function isChild(session) {
  return session.header?.origin === 'subagent';
}
