"""Records which Python the host is to load, and tries it in a host that may die."""

import ctypes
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
from .host import failure, run_dsh

# The embedded Python reads no `.pth` file, so it is told the folder of each package that it imports.
_IMPORTS = ("provenance", "pydantic", "pydantic_core", "cryptography", "genai_prices")
_THEIR_IMPORTS = ("typing_extensions", "typing_inspection", "annotated_types", "_cffi_backend")
_PREFIX = "probe: "


def record_python(libpython: str | None) -> dict[str, object]:
    library = _libpython(libpython)
    folders = filter(None, map(_folder_of, _IMPORTS + _THEIR_IMPORTS))
    paths = list(dict.fromkeys(folders))
    return {
        "protocol": PROTOCOL,
        "python": sys.executable,
        "libpython": str(library),
        "libpythonSize": library.stat().st_size,
        "paths": paths,
        "needs": [sys.executable, str(library), encodings.__file__, *paths],
    }


def tried_record(libpython: str | None) -> dict[str, object]:
    """Loads the library and the package, so that what is damaged ends this process and not the host's."""
    record = record_python(libpython)
    ctypes.CDLL(str(record["libpython"]))
    cache_bytecode()
    del record["protocol"]  # the glue says which it speaks
    return record


def _folder_of(module: str) -> str | None:
    """The entry of `sys.path` that a module is found under."""
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        return None
    folder = Path(spec.origin).absolute().parent
    is_package = bool(spec.submodule_search_locations)
    return str(folder.parent if is_package else folder)


def _libpython(given: str | None) -> Path:
    candidates = [Path(given)] if given else _usual_places()
    for candidate in candidates:
        if candidate.is_file():
            return candidate.absolute()
    where = f" at {given}" if given else ""
    raise CommandError(
        f"libpython was not found{where}. Install it (Debian, Ubuntu: apt install "
        f"libpython{sysconfig.get_python_version()}; pyenv: build with --enable-shared; conda: install libpython), "
        "or give its path with --libpython."
    )


def _usual_places() -> list[Path]:
    major, minor = sys.version_info[:2]
    setting = sysconfig.get_config_var
    stem = f"libpython{setting('LDVERSION')}"
    names = [setting("INSTSONAME"), f"{stem}.so.1.0", f"{stem}.so", f"{stem}.dylib", f"python{major}{minor}.dll"]
    shared = [name for name in names if name and not name.endswith(".a")]
    base = Path(sys.base_prefix)
    folders = [base / "lib", setting("LIBDIR"), base / "lib" / (setting("MULTIARCH") or ""), base]
    folders.append(setting("PYTHONFRAMEWORKPREFIX"))
    return [Path(folder, name) for folder in folders if folder for name in shared]


def cache_bytecode() -> None:
    """Loads here what the host will. Its Python writes no `.pyc` file, and would compile each time."""
    from ...hosts.dsh import plugin

    plugin.start(PROTOCOL)


def probe(plugin: Path) -> None:
    """Starts this copy of the glue in a throwaway profile of the real host. Raises what is wrong, if anything."""
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch, "profiles", "probe")
        shutil.copytree(plugin, profile / "plugin")
        shutil.copy(Path(__file__).with_name("probe.mjs"), profile / "plugin")
        (profile / "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": []}}}))
        rows = [{"insert": [{"id": "probe", "name": "./plugin/probe.mjs"}]}]
        (profile / "cordis.patch.yml").write_text(json.dumps(rows))
        finished = run_dsh(Path(scratch), "--profile=probe")
    said = [line.removeprefix(_PREFIX) for line in finished.stdout.splitlines() if line.startswith(_PREFIX)]
    if not said:
        raise failure("nothing was installed: dsh does not start, even with an empty profile", finished)
    problem = said[-1]
    if problem == "loading":
        problem = f"the host died while loading Python (status {finished.returncode}); libpython may be damaged"
    if problem != "ok":
        raise CommandError(f"nothing was installed: {problem}. Reinstall this Python, or use another one.")
