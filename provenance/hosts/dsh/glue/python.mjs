// Starts CPython inside the host's process, once, and passes strings to it.
import { Off, beside, locate } from './locate.mjs';
import { attempt } from './plugin.mjs';

// Of the messages to `plugin.py`. It has the same number, and stays off for any other.
const PROTOCOL = 3;
const VARIABLES = ['PROVENANCE_PRICES', 'PROVENANCE_LANG', 'LC_ALL', 'LC_MESSAGES', 'LANG'];
// Pinned, because libpython is unloaded if its handle is collected, and cannot be started twice.
const PINNED = Symbol.for('context-provenance.python');

/** Resolves to `{call, hello, agents}`, or to `{off}` with the reason. Never rejects. */
export function python(load) {
  globalThis[PINNED] ??= start(load).catch((error) => ({ off: reasonFor(error), cure: error?.cure }));
  return globalThis[PINNED];
}

/** Never another error's message, which may hold a path. */
function reasonFor(error) {
  if (error instanceof Off) return error.message;
  return `Python could not be loaded (${error?.code ?? error?.name})`;
}

async function start(load) {
  const record = await locate();
  const { default: koffi } = await load('koffi');
  const hasPython = attempt(() => koffi.load(null).func('int Py_IsInitialized()'));
  if (hasPython) throw new Off('another Python is already loaded in this process');
  const library = koffi.load(record.libpython, { global: true, deep: true });
  globalThis[Symbol.for('context-provenance.libpython')] = library;
  initialize(koffi, library, record.python);

  const c = (declaration) => library.func(declaration);
  const call = caller(c, startBridge(c));
  // All that Python sees of the environment. The first keeps pydantic's plugins out.
  const environment = { PYDANTIC_DISABLE_PLUGINS: '__all__' };
  for (const name of VARIABLES) environment[name] = process.env[name];
  const hello = call(JSON.stringify({ protocol: PROTOCOL, ...record, environment }));
  if (!hello.manifest) throw new Off(hello.off ?? 'Python did not answer in time');
  return { call, hello, agents: 0 };
}

/** Runs `bridge.py`, gives up the interpreter's lock, and returns the Python function that takes each message. */
function startBridge(c) {
  const failed = c('int PyRun_SimpleString(const char *)')(beside('./bridge.py')) !== 0;
  const main = failed ? null : c('void *PyImport_AddModule(const char *)')('__main__');
  const entry = main && c('void *PyObject_GetAttrString(void *, const char *)')(main, 'call');
  c('void *PyEval_SaveThread()')();
  if (!entry) throw new Off('Python could not start its thread');
  return entry;
}

function initialize(koffi, library, executable) {
  const Status = koffi.struct({ type: 'int', func: 'void *', message: 'void *', code: 'int' });
  const checked = (name, types, ...values) => {
    if (library.func(name, Status, types)(...values).type !== 0) throw new Off('Python could not be initialised');
  };
  const [preconfig, config] = [Buffer.alloc(256), Buffer.alloc(4096)]; // larger than any release's structs
  library.func('void PyPreConfig_InitIsolatedConfig(void *)')(preconfig);
  preconfig.writeInt32LE(1, process.platform === 'win32' ? 32 : 28); // utf8_mode, for non-ASCII paths
  checked('Py_PreInitialize', ['void *'], preconfig);
  library.func('void PyConfig_InitPythonConfig(void *)')(config);
  config.writeInt32LE(0, 16); // install_signal_handlers
  const argv = [executable, '-I', '-S', '-B']; // no environment, no .pth files, no .pyc files
  checked('PyConfig_SetBytesArgv', ['void *', 'intptr_t', 'const char **'], config, argv.length, argv);
  checked('Py_InitializeFromConfig', ['void *'], config);
}

function caller(c, entry) {
  const lock = c('int PyGILState_Ensure()');
  const unlock = c('void PyGILState_Release(int)');
  const toPython = c('void *PyUnicode_FromString(const char *)');
  const fromPython = c('const char *PyUnicode_AsUTF8(void *)');
  const invoke = c('void *PyObject_CallOneArg(void *, void *)');
  const release = c('void Py_DecRef(void *)');
  const clearError = c('void PyErr_Clear()');
  return (text) => {
    const state = lock();
    let argument = null;
    let result = null;
    try {
      argument = toPython(text);
      result = argument && invoke(entry, argument);
      const reply = result && fromPython(result);
      if (reply) return JSON.parse(reply);
      clearError();
      return { failed: 'error' };
    } finally {
      if (result) release(result);
      if (argument) release(argument);
      unlock(state);
    }
  };
}
