"""How to get a report in one profile. Only some of the host's apps can run a command."""

from .host import dsh_as_typed
from .profile import Profile
from .trial import Boot

_COMMANDS = "@deepseek-ai/dsh-commands"
_COMMAND = "Restart the host, then type /provenance in a session."
_ON_STANDARD_ERROR = "When a turn wastes tokens or loses your rules, a few lines on standard error say what and why."
_SDK = """Each run's result now comes with its report:

    from deepseek_harness import DeepSeekHarness
    from provenance.hosts.dsh import report_of

    with DeepSeekHarness(profile={name!r}, dsh_home={home!r}) as harness:
        print(report_of(harness.run("Hello")))
"""


def how_to_ask(profile: Profile, booted: Boot, flags: list[str]) -> str:
    if booted.app == "other" and _COMMANDS in booted.modules:
        unasked = " A notice also appears there unasked, and enters the session's log."
        return _COMMAND + (unasked if "--notify-in-chat" in flags else "")
    if booted.app == "other" or "--no-notify" in flags:
        return _without_notices(booted, flags)
    if booted.app == "sdk":
        return _SDK.format(name=profile.name, home=str(profile.home))
    if booted.app == "headless":
        command = dsh_as_typed(profile.home, "--profile", profile.name, "your task")
        return f"Run a task as usual: {command}\n{_ON_STANDARD_ERROR} Healthy turns stay quiet."
    return f"Restart the agent in your editor.\n{_ON_STANDARD_ERROR} Editors show that in the agent's log."


def _without_notices(booted: Boot, flags: list[str]) -> str:
    if "--with-inspect-tool" in flags:
        return "This profile cannot run a command. Ask the model to query the inspect provider ContextProvenance."
    cure = "with --with-inspect-tool"
    if booted.app != "other":
        cure = f"without --no-notify, or {cure}"
    return f"This profile cannot run a command, so nothing shows a report. To get one, install {cure}."
