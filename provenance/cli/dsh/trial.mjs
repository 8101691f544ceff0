// Added to a profile for one boot. It lets no model be called, prints what the host loaded, and stops the host.
import { writeSync } from 'node:fs';
import { appOf } from './apps.mjs';

const OUR_ROWS = ['context-provenance', 'context-provenance-from-profile']; // see hosts/dsh/cordis.patch.yml
const ACTIVE = 2; // a fiber's state
const AUDIT_MILLISECONDS = 300;
const EXIT_MILLISECONDS = 5000;

export function apply(ctx, { held }) {
  const refuse = () => {
    throw new Error('this boot only tries the profile');
  };
  ctx.on('llm/stream', refuse, { prepend: true });
  whenBooted(ctx, () => report(ctx, held));
}

function whenBooted(ctx, action) {
  const ready = ctx.get('appReady');
  if (ready) return ready.onReady(action);
  // The first hosts have no such signal. They check their rows as soon as all have loaded, and exit if one failed.
  const wait = () => setTimeout(action, AUDIT_MILLISECONDS);
  ctx.get('loader').await().then(wait, () => {});
}

async function whyOff() {
  const { off, cure } = (await globalThis[Symbol.for('context-provenance.python')]) ?? { off: 'it did not start Python' };
  return cure ? `${off}. ${cure}` : off;
}

async function report(ctx, held) {
  const exit = ctx.get('appExit');
  const rows = [...ctx.get('loader').entries()].filter((row) => !row.disabled || held.includes(row.options.id));
  const modules = rows.map((row) => row.options.name);
  const ours = rows.find((row) => OUR_ROWS.includes(row.options.id));
  const off = ours?.fiber?.state === ACTIVE ? await whyOff() : 'the host could not load the plugin';
  writeSync(1, `\ntrial: ${JSON.stringify({ modules, app: appOf(modules), enabled: Boolean(ours), off })}\n`);
  exit(0);
  setTimeout(() => process.exit(0), EXIT_MILLISECONDS).unref();
}
