// The plugin's entry, and what the host shows of the user's other plugins. It patches nothing; `blame.py` concludes.
//
// This file imports nothing. The host loads all plugins at once, and starts each when its last import has been read.
// One that starts late has not heard the others register their sections, and cannot tell whose they are.
export const name = 'context-provenance';

export async function apply(ctx, config) {
  const plugins = new PluginWatch(ctx);
  const { start } = await import('./start.mjs');
  await start(ctx, config, plugins);
}

/** The one guard: nothing that goes wrong in the glue reaches the host. */
export function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const HOSTS_OWN = /^(?:@deepseek-ai\/|cordis:)/;
const REGISTERS = /^systemPrompt\.(?:section|context)\(/;
const REGISTERS_FOR_AN_AGENT = /(?<!this)\.ctx\b.{0,9}systemPrompt/; // as in `agent.ctx.systemPrompt.section(...)`
const ASSEMBLE = 'system-prompt/assemble';
const EDITS = `ctx.on("${ASSEMBLE}")`;
const MAX_NAMES = 1024;
const original = (service) => service?.[Symbol.for('cordis.original')] ?? service;

class PluginWatch {
  #ctx;
  #announced = new WeakSet(); // the effects that have been matched with a name
  #registered = new WeakMap(); // for each plugin's row, the names of its sections
  #unmatched = new WeakSet(); // rows that have a section whose name is not known
  #present = new Set(); // the sections at the last announcement
  #ofAgents = new Set(); // those of them that belong to one agent's scope
  #names = new Set(); // of sections and of messages' sources
  #hasEditors; // whether any of the user's plugins listens. If none does, a step is spared the comparison
  #edited = new Set(); // sections that a listener has changed
  #unedited = new WeakMap(); // for an assembly, those sections as their owners gave them

  constructor(ctx) {
    this.#ctx = ctx;
    attempt(() => this.#matchSections());
    ctx.on('system-prompt/change', () => void attempt(() => this.#matchSections()));
  }

  /** Stays the outermost listener, and so sees a prompt both before and after the others have had it. */
  watchAssemblies(take) {
    const listener = async (assembly, context, next) => {
      this.#hasEditors ??= attempt(() => this.describe().some(({ effects }) => effects.includes(EDITS)));
      const before = this.#hasEditors && attempt(() => textsOf(assembly));
      const after = await next();
      if (before) attempt(() => this.#noteEdits(before, after));
      attempt(() => take(context.agent.session, after));
      return after;
    };
    let stop = this.#ctx.on(ASSEMBLE, listener, { prepend: true });
    let moving = false;
    const moveToFront = () => {
      stop();
      stop = this.#ctx.on(ASSEMBLE, listener, { prepend: true });
    };
    this.#ctx.on('internal/listener', (event, _, options) => {
      if (event !== ASSEMBLE) return;
      this.#hasEditors = undefined;
      if (!options?.prepend || moving) return;
      moving = true;
      queueMicrotask(() => {
        attempt(moveToFront);
        moving = false;
      });
    });
  }

  /** Pairs of a name and a text. */
  uneditedIn(assembly) {
    return this.#unedited.get(assembly);
  }

  noteName(name) {
    if (typeof name === 'string' && this.#names.size < MAX_NAMES) this.#names.add(name);
  }

  /** The plugin that called a service, from the `this` of a listener to that service's event. */
  callerOf(service) {
    const row = original(service).ctx.fiber.entry;
    return isUsers(row) ? namesOf(row) : undefined;
  }

  describe() {
    return [...this.#fibersByRow()].map(([row, fibers]) => {
      // Its code and settings stay here. Only which of the known names they spell out is passed on.
      const code = `${codeOf(fibers)} ${attempt(() => JSON.stringify(row.options.config))}`;
      const isQuoted = (name) => ['"', "'", '`'].some((quote) => code.includes(quote + name + quote));
      // The host puts such a section down to the agent, and its name is often computed.
      const mayBeItsOwn = (name) => this.#ofAgents.has(name) && REGISTERS_FOR_AN_AGENT.test(code);
      return {
        ...namesOf(row),
        effects: [...new Set(effectsOf(fibers).map((effect) => effect.label))],
        registered: [...(this.#registered.get(row) ?? [])],
        hasUnmatched: this.#unmatched.has(row),
        mentions: [...this.#names].filter((name) => isQuoted(name) || mayBeItsOwn(name)),
      };
    });
  }

  /**
   * The host announces each registration as it happens, so the one new name belongs to the one new effect.
   * Of those from before this plugin was loaded, a row owns the ones whose `text` function stands in its code.
   */
  #matchSections() {
    const { global, scoped } = original(this.#ctx.get('systemPrompt')).layers;
    const sectionsIn = (layer) => [...layer.sections.values(), ...layer.contexts.values()];
    const ofAgents = [...scoped.values()].flatMap(sectionsIn);
    const all = [...sectionsIn(global), ...ofAgents];
    this.#ofAgents = new Set(ofAgents.map(({ name }) => name));
    const added = all.filter(({ name }) => !this.#present.has(name));
    this.#present = new Set(all.map(({ name }) => name));
    added.forEach(({ name }) => this.noteName(name));
    for (const [row, fibers] of this.#fibersByRow()) {
      const fresh = effectsOf(fibers).filter((effect) => REGISTERS.test(effect.label) && !this.#announced.has(effect));
      if (fresh.length === 0) continue;
      fresh.forEach((effect) => this.#announced.add(effect));
      const isInItsCode = ({ text }) => typeof text === 'function' && codeOf(fibers).includes(text);
      const own = added.length === 1 ? added : added.filter(isInItsCode);
      const names = [...(this.#registered.get(row) ?? []), ...own.map(({ name }) => name)];
      this.#registered.set(row, new Set(names.slice(-MAX_NAMES)));
      if (own.length !== fresh.length) this.#unmatched.add(row);
    }
  }

  #noteEdits(before, assembly) {
    const after = textsOf(assembly);
    for (const name of new Set([...before.keys(), ...after.keys()])) {
      if (before.get(name) === after.get(name) || this.#edited.size >= MAX_NAMES) continue;
      this.#edited.add(name);
      this.noteName(name);
    }
    if (this.#edited.size > 0) this.#unedited.set(assembly, [...this.#edited].map((name) => [name, before.get(name)]));
  }

  #fibersByRow() {
    const fibers = [...this.#ctx.registry.values()].flatMap((runtime) => [...runtime.fibers]);
    return Map.groupBy(
      fibers.filter(({ entry }) => isUsers(entry)),
      ({ entry }) => entry,
    );
  }
}

function isUsers(row) {
  return row && !HOSTS_OWN.test(row.options.name) && !row.options.id?.startsWith('context-provenance');
}

function namesOf(row) {
  return { row: row.options.id, module: row.options.name, name: row.fiber?.runtime?.name };
}

function codeOf(fibers) {
  return fibers.map((fiber) => fiber.runtime?.callback).join();
}

function effectsOf(fibers) {
  const withChildren = (effect) => [effect, ...effect.children.flatMap(withChildren)];
  return fibers.flatMap((fiber) => fiber.getEffects()).flatMap(withChildren);
}

function textsOf({ sections, contexts }) {
  return new Map([...sections, ...contexts].map(({ name, text }) => [name, text]));
}
