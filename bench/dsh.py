"""The plugin in the real DeepSeek Harness: what it costs to load, and what it adds to a step."""

import compileall
import json
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

import provenance
from provenance.cli.demo.model import ToolCall
from provenance.hosts.dsh import report_of
from tests.hosts.dsh.host import Host

_STEPS, _HOSTS = 60, 3
# Times each of the plugin's listeners until it returns or passes on, and again from when what it awaited is there.
# Elapsed time covers Python's thread too.
_TIME_HOOKS = """
globalThis.spent = 0;
for (const hook of Object.values(ctx.events._hooks).flat()) {
  if (hook.ctx.fiber.entry?.options.id !== 'context-provenance') continue;
  const listener = hook.callback;
  hook.callback = function (...given) {
    let start = performance.now();
    const stop = () => (globalThis.spent += performance.now() - start);
    const next = given.at(-1);
    const resume = (value) => ((start = performance.now()), value);
    let awaited = false;
    if (typeof next === 'function') {
      given[given.length - 1] = () => {
        stop();
        const value = next();
        awaited = value instanceof Promise;
        return resume(awaited ? value.then(resume) : value);
      };
    }
    const result = listener.apply(this, given);
    stop();
    if (awaited) result.then(stop, stop);
    return result;
  };
}
const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] };
const execute = async ({ step }) => `Step ${step} of the build passed. `.repeat(110);
ctx.get('tools').register({ name: 'work', description: 'Works.', parameters: { type: 'object' }, output, execute });
"""
_USED = """const { user, system } = process.cpuUsage();
const messages = agent?.session.deriveMessages().length;
return [(user + system) / 1000, process.memoryUsage().rss / 1e6, globalThis.spent ?? 0, messages]"""


def load(_: int) -> Iterator[str]:
    compileall.compile_dir(Path(provenance.__file__).parent, quiet=1)  # as pip does
    yield "| Loading into DSH | CPU, ms | Memory, MB |\n|---|---|---|"
    for label, with_prices in (("Added by the plugin", False), ("With the `prices` extra", True)):
        samples = [_load_once(with_prices) for _ in range(5)]
        cpu, size = (median(each[index] for each in samples) for index in (0, 1))
        yield f"| {label} | {cpu:.0f} | {size:.0f} |"


def _load_once(with_prices: bool) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch, Host(Path(scratch)) as host:
        host.install()
        if not with_prices:  # hides the extra from the embedded Python
            (host.home / "genai_prices.py").write_text("raise ImportError")
            host.edit_record(paths=[str(host.home), *json.loads((host.plugin / "python.json").read_text())["paths"]])
        host.start(patches=[{"id": "context-provenance", "disabled": True}]).turn()
        time.sleep(1)  # until the host is idle
        before = host.run(_USED)
        host.run(f"await ctx.plugin(await load('{(host.plugin / 'plugin.mjs').as_uri()}'))")
        added = [now - then for now, then in zip(host.run(_USED), before, strict=True)]
        assert (report_of(host.turn()).account.cost.status == "Estimated") == with_prices
        return added


def step(_: int) -> Iterator[str]:
    yield "| Messages in DSH | Host's CPU for a step, ms | Plugin, ms | Added | Range |\n|---|---|---|---|---|"
    yield from _rows("", (200, 2_000))
    yield from _rows(", in turns of five steps", (200,), turn=5)
    yield from _rows(", if Python does nothing", (200,), idle=True)


def _rows(remark: str, sizes: tuple[int, ...], turn: int = _STEPS, idle: bool = False) -> Iterator[str]:
    runs = [dict(_steps(sizes, turn, idle)) for _ in range(_HOSTS)]
    for size in sizes:
        host, plugin = (mean(run[size][index] for run in runs) for index in (0, 1))
        shares = [run[size][1] / run[size][0] for run in runs]
        spread = f"{min(shares):.1%}-{max(shares):.1%}"
        yield f"| {size:,}{remark} | {host:.1f} | {plugin:.2f} | {plugin / host:.1%} | {spread} |"


def _steps(sizes: tuple[int, ...], turn: int, idle: bool) -> Iterator[tuple[int, tuple[float, float]]]:
    """For each length of history, the host's own milliseconds for a step, and the plugin's.

    Whole turns are timed, so the steps that waited and the report at the end of each turn are counted.
    """
    with tempfile.TemporaryDirectory() as scratch, Host(Path(scratch)) as host:
        host.install()
        if idle:  # the floor: each message is built and crosses to Python's thread, which drops it
            bridge = host.plugin / "bridge.py"
            before_call, after_call = bridge.read_text().split("handle(_requests.get())")
            bridge.write_text(f"{before_call}_requests.get() and '{{}}'{after_call}")
        host.model.requests = deque(maxlen=1)
        # The scripted model counts four characters a token, and 2,000 of these messages must fit without compaction.
        window = {"models": [{"id": "deepseek-flash", "contextWindow": 10_000_000}]}
        host.start("deepseek-flash", [{"id": "llm-deepseek", "config": window}]).run(_TIME_HOOKS)

        def work(steps: int, turn: int) -> list[float]:
            for first in range(0, steps, turn):
                host.turn(*(ToolCall("work", {"step": number}) for number in range(first, first + turn - 1)))
            used: list[float] = host.run(_USED)
            return used

        after = work(2, 2)
        for size in sizes:
            missing = int(size - _STEPS - after[3]) // 2
            before = work(missing, missing)
            after = work(_STEPS, turn)
            total, plugin = ((after[index] - before[index]) / _STEPS for index in (0, 2))
            yield size, (total - plugin, plugin)
