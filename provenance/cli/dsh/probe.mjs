// Starts the embedded Python in a throwaway host, has it reduce one request, and prints the outcome.
import { writeSync } from 'node:fs';
import { python } from './python.mjs';

export async function apply() {
  const { off, call } = await python();
  const request = { op: 'observe', agent: 1, settings: {}, header: {}, messages: [{ role: 'user', content: 'Hi' }] };
  writeSync(1, `\nprobe: ${off ?? ('answer' in call(JSON.stringify(request)) ? 'ok' : 'a request could not be observed')}\n`);
  process.exit(0);
}
