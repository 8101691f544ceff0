// Starts the embedded Python in a throwaway host, has it reduce one request, and prints the outcome.
import { writeSync } from 'node:fs';
import { python } from './python.mjs';

const REQUEST = { op: 'observe', agent: 1, settings: {}, header: {}, messages: [{ role: 'user', content: 'Hi' }] };

export async function apply() {
  say('loading'); // so that a host that dies from here on is known to have died of Python
  say(outcome(await python((name) => import(name))));
  process.exit(0);
}

function outcome({ off, call }) {
  if (off) return off;
  return 'answer' in call(JSON.stringify(REQUEST)) ? 'ok' : 'a request could not be observed';
}

function say(text) {
  writeSync(1, `\nprobe: ${text}\n`);
}
