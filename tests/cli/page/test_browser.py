"""The page in a real Chromium. Skipped where there is none on the PATH."""

import base64
import shutil
from itertools import pairwise

import pytest

from provenance.cli import main
from provenance.cli.page import write_page
from provenance.cli.page.recorder import Recorder
from provenance.report.schema import Summary
from tests.simulator.traffic import Agent

from .runs import as_log, coding_day, entry, new_traffic, observed

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")

OFFLINE = """--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
    --disable-sync"""
MARKER = "zq7planted"
MARKUP = "</title></svg><b id=planted onclick='1'>&amp;{{ 7 * 7 }}" + "W" * 80

# Each piece of text that can be seen: its size, its edges, its colour, and the colour behind it.
TEXTS = """() => [...document.querySelectorAll("body *")]
  .filter(e => [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()) && e.getClientRects().length)
  .filter(e => !e.closest("details:not([open]) > :not(summary)"))
  .map(e => {
    const style = getComputedStyle(e), box = e.getBoundingClientRect();
    let under = e;
    while (getComputedStyle(under).backgroundColor == "rgba(0, 0, 0, 0)") under = under.parentElement;
    return {text: e.textContent, size: parseFloat(style.fontSize), left: box.left, right: box.right, top: box.top,
            tick: e.matches(".tick"), colour: e instanceof SVGElement ? style.fill : style.color,
            behind: getComputedStyle(under).backgroundColor};
  })"""


def one_request():
    traffic = new_traffic()
    Agent(traffic).run(1)
    return observed(traffic)


def hundred_thousand():
    """Half in one conversation, and half in 5,000. The summary's part of the page does not grow with them."""
    recorder = Recorder()
    healthy, missed = entry(1, 1), entry(1, 1, read=0, paid=9_000, changes=["system_changed"], pauseSeconds=900)
    for number in range(100_000):
        serial, request = divmod(number - 49_980, 10) if number >= 50_000 else (1, number)
        example = missed if number % 997 == 0 else healthy
        recorder(example.model_copy(update={"conversation": serial, "request": request + 1}))
    return observed(coding_day())[0], recorder


def markup_for_names():
    """The observer lets no such name through. The page must not rely on that."""
    summary, recorder = observed(coding_day())
    recorder(entry(9, 1, paid=10**7, agent=MARKUP, read=10**7))
    return Summary.model_validate_json(summary.model_dump_json().replace("mcp__wiki", MARKUP)), recorder


RUNS = {
    "one request": one_request,
    "a day": lambda: observed(coding_day()),
    "100,000 requests": hundred_thousand,
    "markup for names": markup_for_names,
}


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE.split())


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a run's page, and checks that it logs nothing and asks for nothing."""
    tab, file = browser.new_page(), tmp_path / "page.html"
    messages, requests = [], []
    tab.on("console", lambda message: messages.append(message.text))
    tab.on("pageerror", lambda error: messages.append(error.message))
    tab.on("request", lambda request: requests.append(request.url))

    def open_page(*run):
        """With no summary and recorder, it is what a command has written."""
        if run:
            write_page(str(file), *run)
        assert file.stat().st_size < 1_000_000
        tab.goto(file.as_uri())
        return tab

    yield open_page
    assert tab.locator("script, #planted").count() == 0
    tab.close()
    assert messages == []
    assert requests == [file.as_uri()]


def luminance(colour):
    channels = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(one, other):
    darker, lighter = sorted([luminance(one), luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("run", RUNS)
def test_it_is_readable_in_light_and_dark_on_a_phone_and_on_a_desk(opened, run):
    tab = opened(*RUNS[run]())
    for width, scheme in [(320, "light"), (320, "dark"), (1280, "light")]:
        tab.set_viewport_size({"width": width, "height": 700})
        tab.emulate_media(color_scheme=scheme)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        texts = tab.evaluate(TEXTS)
        assert (luminance(texts[0]["behind"]) < 0.1) == (scheme == "dark")
        for text in texts:
            assert text["size"] >= 12, text
            assert 0 <= text["left"] < text["right"] <= width, text
            assert contrast(text["colour"], text["behind"]) >= 4.5, text
        ticks = [text for text in texts if text["tick"]]
        assert ticks
        for left, right in pairwise(ticks):
            assert left["top"] != right["top"] or left["right"] < right["left"], (left, right)


def test_a_comparison_fits_a_phone_and_its_names_stay_text(opened, tmp_path):
    write_page(str(tmp_path / "page.html"), *one_request(), baseline=markup_for_names()[0])
    tab = opened()
    tab.set_viewport_size({"width": 320, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320
    assert MARKUP in tab.locator(".comparison").inner_text()


def test_names_stay_text(opened):
    tab = opened(*markup_for_names())
    assert MARKUP in tab.locator(".fixes").first.inner_text()
    assert MARKUP in tab.locator("h3").first.inner_text()
    assert MARKUP in tab.locator(".hover title").first.text_content()


def test_bars_are_as_tall_as_their_tokens(opened):
    recorder = Recorder()
    recorder(entry(1, 1, read=4_000, paid=3_000, new=1_000))
    chart = opened(one_request()[0], recorder).locator(".chart").first
    heights = [chart.locator(f"path.{colour}").bounding_box()["height"] for colour in ("read", "cause-0", "new")]
    assert heights == pytest.approx([80, 60, 20], abs=0.5)
    axis = {text.text_content(): text.bounding_box()["y"] for text in chart.locator("text").all()}
    assert axis["0"] - axis["4k"] == pytest.approx(80, abs=1)


def test_no_planted_text_path_or_id_is_in_it(opened, tmp_path):
    traffic = new_traffic()
    write = traffic.write
    traffic.write = lambda rng, kind, size: f"{MARKER} {write(rng, kind, size)} /home/{MARKER}/notes.md"
    agent = Agent(traffic, f"customer-{MARKER}", loops=True, thinks=True)
    for step in range(6):
        agent.tools += (agent.tool(f"/srv/{MARKER}/tool{step}.py"),)
        agent.send(agent.prompt(system=(f"{MARKER} {step}", *agent.system)))
        agent.advance()
    log = tmp_path / f"{MARKER}.jsonl"
    log.write_text(as_log(traffic))
    assert main(["explain", str(log), "--html", str(tmp_path / "page.html")]) == 0
    content = opened().content() + str(observed(traffic)[1])
    assert "paid twice: changed" in content
    for form in (MARKER, MARKER.encode().hex(), base64.b64encode(MARKER.encode())[:12].decode()):
        assert form not in content
