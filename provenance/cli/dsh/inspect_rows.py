"""The host's own rows that let the model ask, which `--with-inspect-tool` adds where they are missing."""

from .bundle import PatchRow
from .host import is_old_host
from .profile import BUNDLE, Profile
from .trial import boot

_PRESETS, _TOOL = "@deepseek-ai/dsh-agent-presets", "@deepseek-ai/dsh-tool-cordis"
_ROWS = {
    f"{BUNDLE}-inspect-runner": "@deepseek-ai/dsh-cordis-host-runner",
    f"{BUNDLE}-inspect-tool": _TOOL,
}


def missing_rows(profile: Profile) -> tuple[list[PatchRow], str]:
    """The rows to add, and a note on what they cost. The profile must not have our bundle just now."""
    present = boot(profile, f"nothing was installed: profile {profile.name} does not boot").modules
    old_host = is_old_host(profile.home)
    if old_host and _PRESETS in present:  # that preset mounts the tool itself, and a second one would fail
        return [], "No row was added: in this profile, the inspect tool comes with the host's cordis preset."
    missing = {row: module for row, module in _ROWS.items() if module not in present}
    if not missing:
        return [], "The profile already has the host's inspect rows, so none was added."
    note = f"Added the host's rows {', '.join(missing.values())}."
    if _TOOL not in present and old_host:
        note += "\nThey add about 4,400 tokens to every request, and include tools that let the model run code."
    elif _TOOL not in present:
        note += "\nThey add about 420 tokens to every request."
    return [{"id": row, "name": module} for row, module in missing.items()], note
