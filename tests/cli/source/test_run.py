from ..run.conftest import run, truthful  # noqa: F401

APP = """
from openai import OpenAI
from private_prompts import system

client, history = OpenAI(base_url=os.environ["MODEL_URL"] + "/v1", api_key="none"), []
for turn in range(3):
    history.append({"role": "user", "content": f"Question {turn}. " * 50})
    answer = client.chat.completions.create(model="gpt-5", messages=[system(turn), *history])
    history.append({"role": "assistant", "content": answer.choices[0].message.content})
"""
PROMPTS = """
def system(turn):
    return {"role": "system", "content": f"The current time is 09:1{turn}.\\n" + "Keep it short. " * 900}
"""


def test_run_names_the_template_and_the_call_on_the_screen_alone(run):  # noqa: F811
    for name in ("private_prompts.py", "not_loaded.py"):
        (run.folder / name).write_text(PROMPTS)
    result = run("--json", "summary.json", "--html", "page.html", *run.program(APP, "private_app.py"))
    source = (run.folder / "private_app.py").read_text().splitlines()
    sending = next(number for number, line in enumerate(source, 1) if "completions.create" in line)
    lines = [line.strip() for line in result.stderr.splitlines()]
    assert "Where: private_prompts.py:3" in lines
    assert f"Sent from: private_app.py:{sending}" in lines
    assert "current time" not in result.stderr
    for name in ("summary.json", "page.html"):
        assert "private_" not in (run.folder / name).read_text()


def test_a_template_beside_a_module_in_the_folder_above_is_found(run):  # noqa: F811
    (run.folder / "scripts").mkdir()
    (run.folder / "system.md").write_text("The current time is {now}.\n")
    (run.folder / "private_prompts.py").write_text(PROMPTS.replace("current time is", "{'emit tnerruc'[::-1]} is"))
    python, _ = run.program(f"sys.path.append(os.getcwd() + '/..'){APP}", "scripts/app.py")
    result = run("sh", "-c", f"cd scripts && {python} ./app.py")
    assert "Where: system.md:1\n" in result.stderr and "Sent from: scripts/app.py:" in result.stderr
