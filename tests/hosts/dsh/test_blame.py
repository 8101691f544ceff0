"""Six ways in which a plugin raises the bill. All are loaded at once, and each acts only in the session of its name."""

import json

import pytest

from provenance.cli.demo.stage import Stage
from provenance.cli.dsh.host import run_dsh
from provenance.hosts.dsh import report_of

from .apps import Headless
from .host import CURRENT, MODELS, NO_TITLES, Host, first_line, read

PRELUDE = """import { createUserMessage } from '@deepseek-ai/dsh-llm';
export const inject = ['systemPrompt', 'llm'];
let count = 10;
const isIn = (agent, ...sessions) => sessions.some((session) => agent?.session.id.startsWith(session));
const message = (text, source) => createUserMessage({ content: [{ type: 'text', text }], source });
const remind = (ctx, session, text, source) => ctx.on('agent/pre-step', async ({ agent }, next) => {
  const decision = await next();
  return isIn(agent, session) ? { ...decision, messages: [...decision.messages, message(text, source)] } : decision;
});
const CLOCK = '每轮提醒', NOTES = 'notes', GROWING = 'long-term';
const today = () => `It is 10:${++count}.`;
const facts = ({ agent }) => isIn(agent, 'memory', 'both') ? 'A fact. '.repeat(++count) : 'No facts.';
"""
PLUGINS = {
    # The names of sections are constants outside `apply`, as in most real plugins.
    "dsh-clock": """ctx.systemPrompt.section({ name: CLOCK, order: 50,
        text: ({ agent }) => isIn(agent, 'clock', 'both', 'session-') ? `It is 09:${++count}.` : 'It is day.' })""",
    "dsh-memory": "ctx.systemPrompt.section({ name: GROWING, order: 51, text: facts })",
    "dsh-editor": """ctx.on('system-prompt/assemble', async (_, { agent }, next) => {
        const all = await next();
        const edit = (each) => each.name === 'style' ? { ...each, text: `${each.text} Mood ${++count}.` } : each;
        return isIn(agent, 'editor') ? { ...all, sections: all.sections.map(edit) } : all; }, { prepend: true })""",
    "@acme/dsh-recall": """ctx.systemPrompt.context({ name: NOTES, order: 5,
        text: ({ agent }) => isIn(agent, 'recall') ? `Note ${++count} says this. `.repeat(150) : '' })""",
    "提醒插件": "remind(ctx, 'reminder', 'Keep to the rules. '.repeat(150), { kind: KIND, plugin: '提醒插件' })",
    "dsh-nudge": "remind(ctx, 'nudge', 'Go step by step. '.repeat(150), { kind: 'nudges' })",
    "dsh-reflect": """ctx.on('session/event', (session, { type }) => {
        if (type !== 'turn/end' || !session.id.startsWith('calls')) return;
        const messages = [message(`Reflect on turn ${++count}. `.repeat(900), { kind: 'user' })];
        const named = session.id === 'calls' ? { sessionId: session.id } : {};
        const call = { ...session.requestHeader().config, messages, ...named };
        globalThis.called = Promise.resolve().then(() => Array.fromAsync(ctx.llm.stream(call))); })""",
    # It registers through each agent's own context, under a name that its code does not spell out.
    "dsh-diary": """ctx.on('agent/created', ({ agent }) => void (isIn(agent, 'diary') &&
        agent.ctx.get('systemPrompt').section({ name: `day-of-${agent.session.id}`, order: 53, text: today })))""",
    # It does a little of everything, and harms nobody.
    "dsh-innocent": """ctx.systemPrompt.section({ name: 'style', order: 52, text: () => 'Write plainly.' });
        ctx.systemPrompt.context({ name: 'team', order: 6, text: 'The team is small.' });
        ctx.on('system-prompt/assemble', (_, __, next) => next());
        ctx.on('llm/stream', (_, next) => next());
        remind(ctx, '', 'Be kind.', { kind: KIND, plugin: 'dsh-innocent' })""",
}


def rows(host, names=PLUGINS):
    """Each plugin as a package in the profile, if its name can be one's, or else as a file."""
    inserted = []
    for number, name in enumerate(names):
        folder = host.profile / "node_modules" / (name if name.isascii() else "file")
        folder.mkdir(parents=True)
        code = f"{PRELUDE}const KIND = '{'reminder' if CURRENT else 'plugin'}';\nexport const name = '{name}';\n"
        (folder / "index.js").write_text(f"{code}export function apply(ctx) {{ {PLUGINS[name]}; }}", encoding="utf-8")
        manifest = {"name": folder.name, "version": "1.0.0", "main": "index.js", "type": "module"}
        (folder / "package.json").write_text(json.dumps(manifest))
        inserted.append({"id": f"row-{number}", "name": name if name.isascii() else (folder / "index.js").as_uri()})
    return {"insert": inserted}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("host")) as host:
        yield host.install("--with-inspect-tool").start(MODELS[0], [NO_TITLES, rows(host)])


def work(host, session, turns=5):
    host.session = session
    for _ in range(turns):
        result = host.turn()
        host.run("await globalThis.called")
    return result


def named_in(text):
    return [name for name in PLUGINS if name in text]


@pytest.mark.parametrize(
    ("session", "guilty"),
    [
        ("clock", ["dsh-clock"]),
        ("memory", ["dsh-memory"]),
        ("editor", ["dsh-editor"]),
        ("recall", ["@acme/dsh-recall"]),
        ("reminder", ["提醒插件"]),
        ("nudge", ["dsh-nudge"]),
        ("calls", ["dsh-reflect"]),
        ("calls-without-a-session", ["dsh-reflect"]),
        ("diary", ["dsh-diary"]),
        ("both", ["dsh-clock", "dsh-memory"]),
    ],
)
def test_the_plugin_is_named_on_the_screen_and_in_no_report(host, session, guilty):
    result = work(host, session)
    text = host.slash()
    assert named_in(first_line(text)) == named_in(text) == guilty, text
    assert f'- {{id: "row-{list(PLUGINS).index(guilty[0])}", disabled: true}}' in text
    reports = json.dumps([host.query("report"), host.query("explain")], ensure_ascii=False)
    assert named_in(reports + report_of(result).model_dump_json() + str(report_of(result))) == []


def test_a_session_among_idle_plugins_is_healthy(host):
    work(host, "healthy", turns=8)
    text = host.slash()
    assert first_line(text).startswith("Nothing changed") and named_in(text) == []


def test_injected_context_and_own_calls_are_in_the_account(host):
    for session, kind in (("recall-2", "injected"), ("calls-2", "plugin_calls")):
        host.model.cache.record.clear()
        work(host, session)
        account, record = host.query("report", section="account")["account"], host.model.cache.record
        assert account["promptTokens"]["value"] == sum(each.prompt for each in record)
        largest = account["overhead"]["value"][0]
        later = [each for each in record[1:] if (each.session == "title") == (kind == "plugin_calls")]
        uncached = sum(each.prompt - each.read - each.paid_again for each in later)
        assert largest["kind"] == kind and largest["tokens"] == pytest.approx(uncached, rel=0.15)


def test_copies_of_the_prompt_are_split_by_section(host):
    report = report_of(work(host, "clock-2"))
    system = {row.name: row.tokens for row in report.origins.value if row.origin == "system"}
    assert "每轮提醒" in first_line(host.slash()) and system[None] < 0.4 * sum(system.values())


def test_where_a_registration_was_not_seen_each_plugin_that_could_be_the_cause_is_named(host):
    host.reload()
    work(host, "clock-3")
    assert named_in(host.slash()) == ["dsh-clock"]  # the function that makes its text stands in its code
    work(host, "memory-3")
    assert named_in(host.slash()) == ["dsh-memory", "dsh-innocent"] and "one or more of" in host.slash()


def test_plugins_that_the_profile_had_before_the_install_are_told_apart(tmp_path):
    with Host(tmp_path) as host:
        run_dsh(host.home / ".dsh", "--profile=sdk", "--dump-default-config")
        manifest = json.loads((host.profile / "package.json").read_text())
        for row in rows(host, ["dsh-memory", "@acme/dsh-recall"])["insert"]:
            package = host.profile / "node_modules" / row["name"] / "package.json"
            code = package.with_name("index.js")
            code.write_bytes(code.read_bytes().partition(b"\n")[2])  # without its import, it starts soonest
            as_bundle = {"dsh": {"bundle": {"patch": "./rows.yml"}}}
            package.write_text(json.dumps(json.loads(package.read_text()) | as_bundle))
            package.with_name("rows.yml").write_text(json.dumps([{"insert": [row]}]))
            manifest["dsh"]["profile"]["bundles"].append(row["name"])
        (host.profile / "package.json").write_text(json.dumps(manifest))
        Stage.install(host)
        work(host.start(patches=[NO_TITLES]), "memory")
        assert named_in(host.slash()) == ["dsh-memory"]


def test_a_notice_names_the_plugin(tmp_path):
    with Headless(tmp_path) as host:
        host.install().write("a.py", "print(1)\n")
        host.task(read("a.py"), read("a.py"), patches=[rows(host, ["dsh-clock", "dsh-innocent"])])
        told = host.told()
    assert told.startswith("provenance: Plugin dsh-clock: ") and named_in(told) == ["dsh-clock"]
