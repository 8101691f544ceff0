"""The folder that `install` puts in a profile: the glue, its options, and the rows that load it."""

import json
import shutil
from argparse import Namespace
from pathlib import Path

from ...compaction import VERBATIM_RULE
from ...hosts import dsh
from ...safety.limits import FINDINGS
from .embedding import record_python
from .profile import BUNDLE

PatchRow = dict[str, object]

GLUE = Path(dsh.__file__).with_name("glue")
_GLUE_FILES = ["bridge.py", *(path.name for path in GLUE.glob("*.mjs"))]
_ENTRIES = ("plugin.mjs", "keep-verbatim.mjs")
_SWITCHES = ("--with-inspect-tool", "--keep-verbatim", "--no-names", "--no-notify", "--notify-in-chat")

# Some hosts resolve a row's name from the profile's folder, and others from the bundle's. This path is the plugin's
# own from the first. From the second, it leads to copies of the entries, which go on from there.
_ROW_FOLDER = f"node_modules/{BUNDLE}/plugin"


def stage(bundle: Path, options: Namespace) -> None:
    """Writes all of the bundle but its rows."""
    plugin, forwarding = bundle / "plugin", bundle / _ROW_FOLDER
    for folder in (plugin, forwarding):
        folder.mkdir(parents=True)
        # Nameless on purpose: the host sends the provider the name of each plugin's nearest package.
        write_json(folder / "package.json", {"type": "module"})
    for name in _GLUE_FILES:
        shutil.copyfile(GLUE / name, plugin / name)
    for name in _ENTRIES:  # not forwarded, as one more import would start the plugin too late: see plugin.mjs
        shutil.copyfile(GLUE / name, forwarding / name)
    (forwarding / "start.mjs").write_text("export * from '../../../plugin/start.mjs';\n", encoding="utf-8")
    chosen = {"names": not options.no_names, "findings": options.findings, "notify": not options.no_notify}
    chosen |= {"notifyInChat": options.notify_in_chat, "profile": options.profile, "flags": flags_of(options)}
    write_json(plugin / "options.json", chosen)
    write_json(plugin / "python.json", record_python(options.libpython))
    patch = {"bundle": {"patch": "./cordis.patch.yml"}}
    write_json(bundle / "package.json", {"name": BUNDLE, "version": "0.1.0", "private": True, "dsh": patch})


def write_rows(bundle: Path, options: Namespace, host_rows: list[PatchRow]) -> None:
    rows: list[PatchRow] = [{"id": BUNDLE, "name": f"./{_ROW_FOLDER}/plugin.mjs"}, *host_rows]
    if options.keep_verbatim:
        name = f"./{_ROW_FOLDER}/keep-verbatim.mjs"
        rows.append({"id": f"{BUNDLE}-keep-verbatim", "name": name, "config": {"rule": VERBATIM_RULE}})
    write_json(bundle / "cordis.patch.yml", [{"insert": rows}])


def flags_of(options: Namespace) -> list[str]:
    """The flags that would install it this way again."""
    flags = [flag for flag in _SWITCHES if getattr(options, flag.removeprefix("--").replace("-", "_"))]
    if options.findings != FINDINGS:
        flags.append(f"--findings={options.findings}")
    return flags


def installed_flags(bundle: Path) -> list[str]:
    try:
        return list(map(str, json.loads((bundle / "plugin" / "options.json").read_bytes())["flags"]))
    except (OSError, ValueError, LookupError, TypeError):
        return []


def fault(bundle: Path) -> str | None:
    """Why an installed bundle is not what this release would write, if it is not."""
    of_every_release = ("package.json", "cordis.patch.yml", "plugin/options.json", "plugin/python.json")
    if not all((bundle / name).is_file() for name in of_every_release):
        return "its files are missing"
    for name in _GLUE_FILES:
        installed = bundle / "plugin" / name
        if not installed.is_file() or installed.read_bytes() != (GLUE / name).read_bytes():
            return "its files are not this release's"
    return None


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
