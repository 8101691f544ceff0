"""Each of the five shipped profiles boots with the plugin, and its user gets the answer."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from provenance.cli.demo.model import ToolCall
from provenance.hosts.dsh import report_of

from .apps import Acp, Headless, Web
from .host import CURRENT, NO_TITLES, Host, first_line, read

MANUAL = Path(__file__).parents[3] / "docs" / "dsh.md"

# A user's plugin whose section of the system prompt changes at each step.
CLOCK = """export const inject = ['systemPrompt'];
let minute = 10;
export function apply(ctx) {
  ctx.systemPrompt.section({ name: 'app:clock', order: 50, text: () => `The time is 09:${++minute}.` });
}"""


def clock(host):
    (host.home / "clock.mjs").write_text(CLOCK)
    return {"insert": [{"id": "clock", "name": (host.home / "clock.mjs").as_uri()}]}


def tick(host, minute):
    host.act("section", name="app:clock", text=f"The time is 09:{minute}.")


def sent_to_the_model(host):
    """With the session's log, which 0.2 sends along."""
    return json.dumps(list(host.model.requests))


def test_headless(tmp_path):
    with Headless(tmp_path) as host:
        host.install().write("a.py", "print(1)\n")
        steps = [read("a.py")] * 2
        assert host.task(*steps) == "Done.\n" and "provenance" not in host.told()

        assert host.task(*steps, patches=[clock(host)]) == "Done.\n"
        first, cause, figures, plugin, cure, _ = host.told().splitlines()
        assert re.fullmatch(r"provenance: Plugin clock: \d+% of prompt tokens were paid twice.*", first)
        assert "app:clock" in cause and "requests 2-3 " in figures and "clock" in plugin and "Do: " in cure


@pytest.mark.skipif(not CURRENT, reason="only 0.2 can resume a task")
def test_headless_across_restarts(tmp_path):
    with Headless(tmp_path) as host:
        host.install().task()
        resume = [f"--session-id={host.model.requests[0][0]}"]
        host.task(arguments=resume)
        assert host.told() == ""
        host.task(arguments=resume, patches=[{"id": "tool-todo", "disabled": True}, clock(host)])
        assert "paid twice" in host.told()
        host.task(arguments=resume)
        assert "paid twice" not in sent_to_the_model(host)


def test_headless_survives_a_closed_standard_error(tmp_path):
    with Headless(tmp_path) as host:
        host.install().write("a.py", "print(1)\n")
        host.model.script("other", read("a.py"))
        host.launch("Go on.", patches=[clock(host)], stderr=subprocess.PIPE)
        host.process.stderr.close()
        assert (host.process.stdout.read(), host.process.wait()) == ("Done.\n", 0)


def test_acp_tells_each_cause_once(tmp_path):
    with Acp(tmp_path) as host:
        host.install().start()
        told = []
        for minute in (10, 10, 11, 12, 12):
            tick(host, minute)
            host.turn()
            told.append(host.told())
        assert [bool(each) for each in told] == [False, False, True, False, False] and "app:clock" in told[2]
        host.act("tool", name="deploy", description="Deploys.")
        host.turn()
        news = host.told()
        assert "deploy" in news and "app:clock" not in news and "paid twice" not in sent_to_the_model(host)


def test_a_plugin_that_is_off_says_so_once(tmp_path):
    with Acp(tmp_path) as host:
        host.install().edit_record(protocol=0)
        host.start().turn()
        off, cure = host.told().splitlines()
        assert first_line(off).startswith("Context provenance is off: ") and cure.endswith("dsh check --profile acp")
        host.turn()
        assert host.told() == ""


@pytest.mark.skipif(not CURRENT, reason="in the pip builds of 0.1, `web` cannot create a session, even on its own")
def test_web(tmp_path):
    with Web(tmp_path) as host:
        host.install().start()
        for minute in (10, 11):
            tick(host, minute)
            host.turn()
        text = host.slash()
        assert "paid twice" in text.splitlines()[0] and re.search(r"app:clock.*\n.*request 2 \(\d\d:\d\d\)", text)
        origins = host.slash("/provenance origins")
        assert origins.startswith("Request 2 has ") and "injected context" in origins
        assert host.slash("/provenance  ALL ").startswith(f"{text}\n\nRequest 2 has ")
        assert host.slash("/provenance help") == host.slash("/provenance what else") != text
        assert len(host.model.requests) == 2 and "provenance:" not in host.told()


@pytest.mark.skipif(not CURRENT, reason="as above")
def test_a_notice_in_the_chat_comes_once_and_does_not_reach_the_model(tmp_path):
    shown = "return agent.session.snapshotEvents().filter((event) => event.type === 'command/done')"
    with Web(tmp_path) as host:
        host.install("--notify-in-chat").start()
        counts = []
        for minute in (10, 10, 11, 12):
            tick(host, minute)
            host.turn()
            counts.append(len(host.run(f"await new Promise((done) => setTimeout(done, 200)); {shown}")))
        assert counts == [0, 0, 1, 1] and "app:clock" in first_line(host.run(shown)[0]["data"]["text"])
        assert "paid twice" not in json.dumps(host.sent()[-1]["messages"])


@pytest.mark.parametrize("profile", ["sdk", "sdk-minimal"])
def test_the_sdk_gets_a_report_with_each_result(tmp_path, profile):
    with Host(tmp_path, profile) as host:
        host.install().start(patches=[NO_TITLES])
        assert report_of(host.turn(text="Many words. " * 500)).account.requests.value == 1
        host.act("tool", name="deploy", description="Deploys.")
        result = host.turn()
        report = report_of(result)
        assert report.account.paidAgain.value[0].by.name == "deploy" and "tool deploy was added" in str(report)
        host.turn()
        assert "paidAgain" not in json.dumps(result.events) + sent_to_the_model(host)


def test_the_manuals_example_runs_as_it_is_written_and_follows_the_language(host):
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    host.install().write_patch([NO_TITLES]).rename(host.home / ".dsh" / "cordis.patch.yml")
    route = {"DEEPSEEK_BASE_URL": host.model.url, "DEEPSEEK_API_KEY": "unused"}
    environment = os.environ | host.environment | route | {"DSH_HOME": "", "PROVENANCE_LANG": "zh", "PYTHONUTF8": "1"}
    said = subprocess.check_output([sys.executable, "-c", example], cwd=host.workspace, env=environment)
    assert said.decode().startswith("请求 1 ")


def test_several_agents_at_once_each_get_their_own_report(host):
    host.install().start(patches=[NO_TITLES]).act("tool", name="probe", description="Probes.")

    def work(steps):
        calls = [ToolCall("probe", {"step": step}) for step in range(steps - 1)]
        results = [host.say("Go on.", *calls, session=f"agent-{steps}") for _ in range(4)]
        assert {(each.finish_reason, each.final_response) for each in results} == {("completed", "Done.")}
        return [report_of(each).account.requests.value for each in results]

    with ThreadPoolExecutor(5) as pool:
        counts = list(pool.map(work, range(1, 6)))
    assert counts == [[steps * turn for turn in range(1, 5)] for steps in range(1, 6)]


def test_no_notify_and_what_report_of_then_says(tmp_path):
    with Host(tmp_path / "sdk") as host:
        result = host.install("--no-notify").start().turn()
        assert not [each for each in result.notifications if "provenance" in each.method]
        assert report_of(result).account.status == "Unavailable" and "--no-notify" in str(report_of(result))
    with Headless(tmp_path / "headless") as host:
        host.install().write("a.py", "print(1)\n")
        host.task(read("a.py"), patches=[clock(host), {"id": "context-provenance", "config": {"notify": False}}])
        assert "provenance" not in host.told()
    with pytest.raises(TypeError, match="not str"):
        report_of("Done.")


def test_prices_from_the_users_file(host):
    prices = {"deepseek-v4-flash": {"input": 1_000, "read": 100}}
    (host.home / "prices.json").write_text(json.dumps(prices))
    host.environment["PROVENANCE_PRICES"] = str(host.home / "prices.json")
    host.install().start(patches=[NO_TITLES]).turn()
    cost = report_of(host.turn()).account.cost.value
    record = host.model.cache.record
    assert cost == pytest.approx(sum((each.prompt - each.read) * 1e-3 + each.read * 1e-4 for each in record))
