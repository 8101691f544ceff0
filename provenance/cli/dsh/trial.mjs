// Added to a profile for one boot. It lets no model be called, prints what the host loaded, and stops the host.
import { writeSync } from 'node:fs';
import { appOf } from './apps.mjs';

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

async function report(ctx, held) {
  const exit = ctx.get('appExit');
  const rows = [...ctx.get('loader').entries()]
    .filter((entry) => !entry.disabled || held.includes(entry.options.id))
    .map((entry) => ({ id: entry.options.id, module: entry.options.name, active: entry.fiber?.state === ACTIVE }));
  const python = await globalThis[Symbol.for('context-provenance.python')];
  const off = python ? python.off && [python.off, python.cure].filter(Boolean).join('. ') : 'it did not start Python';
  writeSync(1, `\ntrial: ${JSON.stringify({ rows, off, app: appOf(rows.map((row) => row.module)) })}\n`);
  exit(0);
  setTimeout(() => process.exit(0), EXIT_MILLISECONDS).unref();
}
