// The two ways to ask: a person's `/provenance`, and the model's inspect tool.
import { setTimeout } from 'node:timers/promises';
import { workingDirectory } from './compactions.mjs';
import { attempt } from './plugin.mjs';
import { introduce } from './requests.mjs';

const SERVICE_MILLISECONDS = 3000;
const PHASES = ['pending', 'loading', 'active', 'failed', null, 'unloading']; // by a fiber's state

export function offerCommand(ctx, answer) {
  ctx.inject(['commands'], (scope) => {
    scope.commands.register({
      name: 'provenance',
      description: 'Show what raises the bill, which plugin does it, and what the model no longer gets',
      input: { hint: '[origins | all | help]' },
      handler: async ({ agent, rawInput }) => ({ kind: 'success', text: await answer(agent, rawInput) }),
    });
  });
}

export async function answerCommand(host, agent, input, { noAnswer }) {
  const { session } = agent;
  const notice = host.notices?.takeForChat(session, input);
  if (notice) return notice;
  attempt(() => introduce(host, session)); // a person may ask right after a restart
  const shown = inventory(host, session, await listSkills(host, agent));
  return host.link.ask(session, { op: 'command', input, ...shown, ...forTheScreen(host) }) ?? noAnswer.note;
}

export function offerInspection(host, { manifest, noAnswer }) {
  const query = async (method, input, { agent, signal }) => {
    const shown = method === 'report' ? inventory(host, agent.session, await listSkills(host, agent, signal)) : {};
    return host.link.ask(agent.session, { op: method, input, ...shown }) ?? noAnswer;
  };
  host.ctx.inject(['cordisInspect'], (scope) => {
    scope.effect(() => scope.cordisInspect.register({ manifest, query }));
  });
}

/** What only a person is told: which plugin is to blame, and where its settings are. */
export function forTheScreen({ ctx, plugins }) {
  return { suspects: attempt(() => plugins.describe()), hasPresets: Boolean(ctx.get('agentPresets')) };
}

/** What the host shows only when asked. */
export function inventory(host, session, skills) {
  const projections = host.projections(session, ['contextBreakdown', 'contextPressure']);
  return { skills, plugins: attempt(() => listPlugins(host.ctx)), projections };
}

/** A service that is missing, fails or hangs loses only its own field. */
export function listSkills({ ctx }, agent, signal) {
  const read = async () => {
    const cwd = workingDirectory(ctx, agent.session);
    const { complete, skills } = await ctx.get('skills').snapshot({ cwd, scope: agent, signal });
    return { complete, entries: skills.map(({ name, source, provider }) => ({ name, source, provider })) };
  };
  return Promise.race([read().catch(() => undefined), setTimeout(SERVICE_MILLISECONDS, undefined, { ref: false })]);
}

function listPlugins(ctx) {
  const rows = [...ctx.get('loader').entries()].filter((row) => !row.options.group);
  return rows.map(({ options, disabled, fiber }) => ({
    moduleName: options.name,
    enabled: !disabled,
    fiberPhase: PHASES[fiber?.state] ?? null,
  }));
}
