// Stands in for a person and for other plugins in the demo's throwaway host. It is never installed for users.
import { connect } from 'node:net';
import { createInterface } from 'node:readline';

export const name = 'demo-plugin';

const mounted = new Map();
function remount(key, mount) {
  mounted.get(key)?.();
  mounted.set(key, mount?.());
}

export const actions = {
  async command(ctx, { session, line }) {
    const run = await ctx.get('commands').execute(ctx.get('agents').get(session), line, [], new AbortController().signal);
    return run?.result.text;
  },
  tool(ctx, { name, description }) {
    const parameters = { type: 'object', properties: {} };
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] };
    const tool = { name, description, parameters, output, execute: async () => 'Done.' };
    remount(`tool ${name}`, description ? () => ctx.get('tools').register(tool) : undefined);
  },
  section(ctx, { name, text }) {
    remount(`section ${name}`, () => ctx.get('systemPrompt').section({ name, order: 50, text }));
  },
};

export function apply(ctx, { port }) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  socket.unref();
  createInterface({ input: socket }).on('line', async (line) => {
    const { action, ...input } = JSON.parse(line);
    const reply = await Promise.try(actions[action], ctx, input).then(
      (value) => ({ value }),
      (error) => ({ error: String(error?.stack) }),
    );
    socket.write(`${JSON.stringify(reply)}\n`);
  });
  ctx.effect(() => () => socket.destroy());
}
