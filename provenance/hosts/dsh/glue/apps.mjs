// The host's apps that cannot run a command. Standard output is written to only for the first, whose protocol allows it.
const APPS = {
  '@deepseek-ai/dsh-sdk-jsonrpc-server': 'sdk',
  '@deepseek-ai/dsh-headless': 'headless',
  '@deepseek-ai/dsh-acp': 'acp',
};

/** By the modules of the enabled rows, as a profile can have any name. */
export function appOf(modules) {
  return modules.filter((module) => Object.hasOwn(APPS, module)).map((module) => APPS[module])[0] ?? 'other';
}
