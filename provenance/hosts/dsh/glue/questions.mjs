// The two ways to ask: a person's `/provenance`, and the model's inspect tool.
import { stat } from 'node:fs/promises';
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

export async function answerCommand(host, agent, input) {
  const { session } = agent;
  const notice = host.notices?.takeForChat(session, input);
  if (notice) return notice;
  attempt(() => introduce(host, session)); // a person may ask right after a restart
  const shown = await lookUp(host, agent);
  return host.link.send(session, { op: 'command', input, ...shown, ...forTheScreen(host) }).answer ?? host.noAnswer.note;
}

export function offerInspection(host, manifest) {
  const query = async (method, input, { agent, signal }) => {
    const shown = await lookUp(host, agent, signal);
    return host.link.send(agent.session, { op: method, input, ...shown }).answer ?? host.noAnswer;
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
export function inventory(host, session) {
  const projections = host.projections(session, ['contextBreakdown', 'contextPressure']);
  return { plugins: attempt(() => listPlugins(host.ctx)), projections };
}

async function lookUp(host, agent, signal) {
  const lookUps = [listSkills(host, agent, signal), listOversizeRules(host, agent.session)];
  const [skills, oversize] = await Promise.all(lookUps.map(orNothing));
  return { skills, oversize, ...inventory(host, agent.session) };
}

/** A service that is missing, fails or hangs loses only its own field. */
export function orNothing(promise) {
  return Promise.race([promise.catch(() => undefined), setTimeout(SERVICE_MILLISECONDS, undefined, { ref: false })]);
}

export async function listSkills({ ctx }, agent, signal) {
  const cwd = workingDirectory(ctx, agent.session);
  const { complete, skills } = await ctx.get('skills').snapshot({ cwd, scope: agent, signal });
  return { complete, entries: skills.map(({ name, source, provider }) => ({ name, source, provider })) };
}

/** The host passes over an instruction file above its `maxSourceBytes`, and no request shows that. None is opened here. */
export async function listOversizeRules({ ctx, rules }, session) {
  // Each preset has its own row. A file that is too large for the most generous one is surely not read.
  const configs = [...ctx.registry.get(rules).fibers].map((fiber) => fiber.config).filter((each) => each.maxBytes !== 0);
  const [config] = configs.sort((one, other) => other.maxSourceBytes - one.maxSourceBytes);
  const files = await rules.discoverBaselineInstructionFiles({ ...config, cwd: workingDirectory(ctx, session) });
  const sized = async (file) => [file.displayPath, (await stat(file.absolutePath)).size, config.maxSourceBytes];
  return (await Promise.all(files.map(sized))).filter(([, size, limit]) => size > limit);
}

function listPlugins(ctx) {
  const rows = [...ctx.get('loader').entries()].filter((row) => !row.options.group);
  return rows.map(({ options, disabled, fiber }) => ({
    moduleName: options.name,
    enabled: !disabled,
    fiberPhase: PHASES[fiber?.state] ?? null,
  }));
}
