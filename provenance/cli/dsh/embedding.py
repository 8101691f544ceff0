"""Records which Python the host is to load, and tries it in a host that may die."""

import encodings
import json
import shutil
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ...hosts.dsh import PROTOCOL
from .. import CommandError
from .host import run_dsh

_IMPORTS = ("provenance", "pydantic", "pydantic_core", "cryptography")
_THEIR_IMPORTS = ("typing_extensions", "typing_inspection", "annotated_types", "_cffi_backend")


def record_python(libpython: str | None) -> dict[str, object]:
    library = _libpython(libpython)
    specs = [spec for name in _IMPORTS + _THEIR_IMPORTS if (spec := find_spec(name)) and spec.origin]
    roots = [Path(str(spec.origin)).parents[1 if spec.submodule_search_locations else 0] for spec in specs]
    paths = list(dict.fromkeys(str(root.absolute()) for root in roots))
    return {
        "protocol": PROTOCOL,
        "python": sys.executable,
        "libpython": str(library),
        "libpythonSize": library.stat().st_size,
        "paths": paths,
        "needs": [sys.executable, str(library), encodings.__file__, *paths],
    }


def _libpython(given: str | None) -> Path:
    major, minor = sys.version_info[:2]
    setting = sysconfig.get_config_var
    stem = f"libpython{setting('LDVERSION')}"
    names = [setting("INSTSONAME"), f"{stem}.so.1.0", f"{stem}.so", f"{stem}.dylib", f"python{major}{minor}.dll"]
    base = Path(sys.base_prefix)
    folders = [base / "lib", setting("LIBDIR"), base / "lib" / (setting("MULTIARCH") or ""), base]
    folders.append(setting("PYTHONFRAMEWORKPREFIX"))
    found = [Path(folder, name) for folder in folders if folder for name in names if name and not name.endswith(".a")]
    for candidate in [Path(given)] if given else found:
        if candidate.is_file():
            return candidate.absolute()
    raise CommandError(
        f"libpython was not found{f' at {given}' if given else ''}. Install it (Debian, Ubuntu: apt install "
        f"libpython{major}.{minor}; pyenv: build with --enable-shared; conda: install libpython), "
        "or give its path with --libpython."
    )


def probe(plugin: Path) -> str | None:
    """Starts this copy of the glue in a throwaway profile of the real host. Returns what is wrong, if anything."""
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch, "profiles", "probe")
        shutil.copytree(plugin, profile / "plugin")
        shutil.copy(Path(__file__).with_name("probe.mjs"), profile / "plugin")
        (profile / "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": []}}}))
        (profile / "cordis.patch.yml").write_text(
            json.dumps([{"insert": [{"id": "probe", "name": "./plugin/probe.mjs"}]}])
        )
        result = run_dsh(Path(scratch), "--profile=probe")
    for line in result.stdout.splitlines():
        if line.startswith("probe: "):
            return None if line == "probe: ok" else line.removeprefix("probe: ")
    return f"the host died while loading Python (status {result.returncode}); libpython may be damaged"
