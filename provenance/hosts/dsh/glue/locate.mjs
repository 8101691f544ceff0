// Says which Python to load: the one that `provenance dsh install` recorded, or that of the `provenance` command.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';

const LOCATE_MILLISECONDS = 60_000;
const INSTALLERS = { uv: 'uv tool install', pipx: 'pipx install' }; // both put the command on PATH

/** The plugin cannot start. Its message holds no path. */
export class Off extends Error {
  constructor(reason, cure) {
    super(reason);
    this.cure = cure;
  }
}

export const beside = (name) => readFileSync(new URL(name, import.meta.url), 'utf8');

export async function locate() {
  if (!existsSync(new URL('./python.json', import.meta.url))) return fromCommand();
  const record = JSON.parse(beside('./python.json'));
  if (statSync(record.libpython, { throwIfNoEntry: false })?.size !== record.libpythonSize) return afterUpdate(record);
  if (!record.needs.every((path) => existsSync(path))) throw new Off('its Python environment has moved or is gone');
  return record;
}

/** For a plugin that came by `dsh plugin add`, where nothing was recorded. */
async function fromCommand() {
  const command = onPath('provenance');
  if (!command) {
    const install = INSTALLERS[Object.keys(INSTALLERS).find(onPath)] ?? 'pip install';
    throw new Off('the provenance command is not on PATH', `In your clone of context-provenance, run: ${install} .`);
  }
  return ask(command, {}, 'the provenance command has no Python that can be loaded');
}

/** Loading a damaged library would kill the host, so another process tries the new one first. */
async function afterUpdate({ python, libpython, paths, protocol }) {
  const library = existsSync(libpython) ? [`--libpython=${libpython}`] : [];
  const how = { before: ['-P', '-m', 'provenance'], after: library, env: { PYTHONPATH: paths.join(delimiter) } };
  return { ...(await ask(python, how, 'libpython has changed, and the new one cannot be loaded')), protocol };
}

function ask(program, { before = [], after = [], env }, whyOff) {
  const options = { cwd: dirname(program), env: { ...process.env, ...env }, timeout: LOCATE_MILLISECONDS };
  return new Promise((resolve, reject) => {
    execFile(program, [...before, 'dsh', 'locate', ...after], { ...options, windowsHide: true }, (error, output) =>
      error ? reject(new Off(whyOff)) : resolve(output.trim().split('\n').at(-1)),
    );
  }).then(JSON.parse);
}

/** Never in the working folder, which may be a stranger's repository. */
function onPath(name) {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, file)).find((path) => existsSync(path));
}
