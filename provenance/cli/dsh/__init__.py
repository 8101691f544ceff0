"""`provenance dsh install`, `uninstall` and `check`."""

import json
import shutil
import tempfile
from argparse import Namespace
from pathlib import Path

from ...compaction import VERBATIM_RULE
from ...hosts import dsh
from .. import CommandError, printable
from .embedding import probe, record_python
from .host import enabled_rows, run_dsh
from .profile import BUNDLE, Profile

_GLUE = Path(dsh.__file__).with_name("glue")
_GLUE_FILES = ("plugin.mjs", "python.mjs", "bridge.py", "keep-verbatim.mjs")
_INSPECT_ROWS = {
    f"{BUNDLE}-inspect-runner": "@deepseek-ai/dsh-cordis-host-runner",
    f"{BUNDLE}-inspect-tool": "@deepseek-ai/dsh-tool-cordis",
    f"{BUNDLE}-inspect-inventory": "@deepseek-ai/dsh-host-plugin-inventory",
}


def install(options: Namespace) -> int:
    profile = Profile(options.profile)
    profile.is_listed()  # refuses a broken manifest before anything is written
    config = {"names": not options.no_names, "findings": options.findings}
    rows: list[dict[str, object]] = [{"id": BUNDLE, "name": "./plugin/plugin.mjs", "config": config}]
    notes = []
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, BUNDLE)
        _stage(staged, options.libpython)
        if problem := probe(staged / "plugin"):
            raise CommandError(f"nothing was installed: {problem}. Reinstall this Python, or use another one.")
        if (
            not profile.manifest.exists()
            and run_dsh(profile.home, f"--profile={profile.name}", "--dump-default-config").returncode
        ):
            raise CommandError(
                f"this host does not ship profile {profile.name}. Create it with dsh, or choose another."
            )
        if options.with_inspect_tool:
            present = {
                name for row, name in enabled_rows(profile.home, profile.name).items() if row not in _INSPECT_ROWS
            }
            missing = [{"id": row, "name": name} for row, name in _INSPECT_ROWS.items() if name not in present]
            rows += [dict(row) for row in missing]
            notes.append(_inspect_note(profile, [row["name"] for row in missing]))
        if options.keep_verbatim:
            rule = {"rule": VERBATIM_RULE}
            rows.append({"id": f"{BUNDLE}-keep-verbatim", "name": "./plugin/keep-verbatim.mjs", "config": rule})
            notes.append(f"A second plugin changes each compaction request, and no other, by adding:\n{VERBATIM_RULE}")
        _write_json(staged / "cordis.patch.yml", [{"insert": rows}])
        profile.add(staged)
    print(f"Installed in profile {printable(profile.name)}. Restart the host, then type /provenance.")
    print("\n".join(notes) or "Nothing that the model is sent changes.")
    return 0


def uninstall(options: Namespace) -> int:
    profile = Profile(options.profile)
    print(f"{'Removed from' if profile.remove() else 'Not installed in'} profile {printable(profile.name)}.")
    return 0


def check(options: Namespace) -> int:
    profile = Profile(options.profile)
    plugin = profile.bundle / "plugin"
    if not profile.is_listed():
        problem: str | None = "it is not installed"
    elif not all((plugin / name).is_file() for name in (*_GLUE_FILES, "python.json")):
        problem = "its files are missing"
    elif any((plugin / name).read_bytes() != (_GLUE / name).read_bytes() for name in _GLUE_FILES):
        problem = "its files are not this release's"
    else:
        problem = probe(plugin)
    if problem:
        raise CommandError(f"profile {profile.name}: {problem}. Run: provenance dsh install --profile {profile.name}")
    if BUNDLE not in enabled_rows(profile.home, profile.name):
        raise CommandError(f"profile {profile.name}: row {BUNDLE} is disabled. Enable it in cordis.patch.yml.")
    print(f"OK: profile {printable(profile.name)} has the plugin, and Python starts inside the host.")
    return 0


def _stage(bundle: Path, libpython: str | None) -> None:
    record = record_python(libpython)
    plugin = bundle / "plugin"
    plugin.mkdir(parents=True)
    for name in _GLUE_FILES:
        shutil.copyfile(_GLUE / name, plugin / name)
    _write_json(plugin / "python.json", record)
    # Nameless on purpose: the host sends the provider the name of each plugin's nearest package.
    _write_json(plugin / "package.json", {"type": "module"})
    patch = {"bundle": {"patch": "./cordis.patch.yml"}}
    _write_json(bundle / "package.json", {"name": BUNDLE, "version": "0.1.0", "private": True, "dsh": patch})


def _inspect_note(profile: Profile, added: list[str]) -> str:
    if not added:
        return "The profile already has the host's inspect rows, so none was added."
    note = f"Added the host's rows {', '.join(added)}."
    if _INSPECT_ROWS[f"{BUNDLE}-inspect-tool"] not in added:
        return note
    if run_dsh(profile.home, "--version").stdout.strip().startswith("0.1."):
        return f"{note}\nThey add about 4,400 tokens to every request, and include tools that let the model run code."
    return f"{note}\nThey add about 420 tokens to every request."


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
