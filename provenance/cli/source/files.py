"""Which files belong to a program, how likely each is to be in use, and how a path is shown."""

import os
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from .. import CommandError, printable

Place = tuple[str, int]  # a path and a line

MAX_FILES = 50_000  # under one folder, the shallowest first
_MAX_BYTES = 2_000_000  # a larger file is data
_MAX_SCRIPT_BYTES = 20_000_000  # but a JavaScript bundle is a whole program
_BYTES_A_READ = 4_000  # searching so many takes as long as opening a file
_SCRIPTS = (".js", ".mjs", ".cjs")
_CODE = (".py", ".ts", ".tsx", ".mts", *_SCRIPTS)
_TYPESCRIPT = re.compile(r"\.(?:[cm]?ts|tsx)\Z")  # `prompt.d.ts` has the stem `prompt.d`, which no script has
_TEMPLATES: tuple[str, ...] = (".yaml", ".yml", ".md", ".txt", ".j2", ".jinja", ".jinja2", ".toml", ".tmpl", ".prompt")
# Records of prompts, binary files and keys.
_NO_SOURCE = re.compile(
    r"\.(?:log|out|jsonl|ndjson|har|csv|tsv|snap|map|lock|svg|pyc|pyi|so|o|a|dll|dylib|exe|node|wasm|class|jar|db"
    r"|sqlite3?|gz|xz|zip|tar|whl|png|jpe?g|gif|pdf|mp[34]|bin|npy|pkl|parquet|safetensors|pem|key)\Z"
)
_NO_FOLDER = {"node_modules", "site-packages", "dist-packages", "__pycache__"}
_HIDDEN_TEMPLATES = {".agents", ".claude", ".cursor", ".github", ".prompts"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_PACKAGE = re.compile(r"(.*[/\\](?:site-packages|dist-packages|node_modules)[/\\])(?:@[^/\\]+[/\\])?[^/\\]+")
_STANDARD_LIBRARY = re.compile(r"/lib(?:64)?/python3[.\d]*t?/")
_ASIDE = re.compile(r"[/\\](?:(?:_*tests?_*|docs?|examples?)[/\\]|test_|README|CHANGELOG)|[._](?:test|spec)\.\w+\Z")


class Program(NamedTuple):
    """What is known of the process that sent a request."""

    folders: Sequence[str]  # absolute
    loaded: Sequence[str] = ()
    stack: Sequence[Place] = ()  # innermost first
    runtime: str | None = None  # Python lists all that it loaded, and Node only a part

    @classmethod
    def in_folders(cls, folders: Sequence[str]) -> "Program":
        """One that is not running."""
        for folder in folders:
            if not os.path.isdir(folder):
                raise CommandError(f"--source takes a folder, and {folder} is not one")
        return cls([os.path.abspath(folder) for folder in folders])

    @property
    def own_frame(self) -> Place | None:
        return next((frame for frame in self.stack if _is_own(frame[0])), None)


class Use(IntEnum):
    """What is known of a file's part in a request, the surest first."""

    ON_STACK = 0
    NEAR_STACK = 1  # loaded, and the user's own or in the folder of a file on the stack
    LIKELY = 2  # the user's own, or in a package on the stack
    LOADED = 3  # in any other package
    UNLIKELY = 4  # code that was not loaded or is compiled from other code, tests and documentation


class File(NamedTuple):
    use: Use
    path: str
    is_own: bool


class Disk:
    """Lists each folder once. It keeps no file's content."""

    def __init__(self, logs: Iterable[str], started: float) -> None:
        self._logs = set(map(os.path.abspath, logs))  # they hold the prompts too
        self._listings: dict[str, list[str]] = {}
        self._started, self._here = started, ""
        with suppress(OSError):  # the working folder may be gone
            self._here = os.path.join(os.getcwd(), "")
        self.reads = 0  # a large file counts as several

    def shown(self, place: Place) -> str:
        """From the working folder if it is the user's, and from its package if it is a library's."""
        path, line = place
        library = _PACKAGE.match(path)
        return f"{printable(path.removeprefix(library[1] if library else self._here))}:{line}"

    def files(self, program: Program) -> list[File]:
        """The likeliest first."""
        surest_last = *self._beside_loaded(program), *self._in_folders(program), *_loaded(program)
        found = {file.path: file for file in surest_last}
        # `dist/prompt.js` may be what runs, but `src/prompt.ts` is what the user can edit.
        typed = {_stem(path) for path, file in found.items() if file.is_own and _TYPESCRIPT.search(path)}
        for path, file in found.items():
            if file.is_own and path.endswith(_SCRIPTS) and _stem(path) in typed:
                found[path] = file._replace(use=Use.UNLIKELY)
        return sorted(found.values())

    def read(self, path: str) -> bytes:
        """Empty for what is no source. That includes what the program has written, such as a copy of its prompt."""
        content = b""
        with suppress(OSError, ValueError):
            status = os.stat(path)  # a pipe has no size, and so is not opened: that would hold the command up
            is_output = self._started < status.st_mtime <= time.time() and not path.endswith(_CODE)
            if not is_output and 0 < status.st_size <= (_MAX_SCRIPT_BYTES if path.endswith(_SCRIPTS) else _MAX_BYTES):
                with open(path, "rb", buffering=0) as file:
                    content = file.read(status.st_size)
        self.reads += 1 + len(content) // _BYTES_A_READ
        return b"" if b"\0" in content[:512] else content

    def _in_folders(self, program: Program) -> Iterator[File]:
        unused = {"python": _CODE, "node": (".py",), None: ()}[program.runtime]  # unless `_loaded` has them
        for folder in program.folders:
            for path in self._listed(folder):
                is_unlikely = path.endswith(unused) or _ASIDE.search(path, len(folder))
                if path not in self._logs:
                    yield File(Use.UNLIKELY if is_unlikely else Use.LIKELY, path, True)

    def _beside_loaded(self, program: Program) -> Iterator[File]:
        """Template files are not modules, but they come with those that were loaded."""
        on_stack = {_home_of(path) for path, _ in program.stack if _is_source(path)}
        for home in on_stack.union(map(_home_of, filter(_is_source, program.loaded))):
            is_own = _package_of(home) is None
            if is_own and os.path.join(home, "").startswith(tuple(os.path.join(each, "") for each in program.folders)):
                continue
            use, endings = Use.LOADED, _TEMPLATES  # no JSON, of which SDKs have thousands
            if home in on_stack:
                use, endings = Use.LIKELY, (*_TEMPLATES, ".json", *(_SCRIPTS if program.runtime == "node" else ()))
            for path in self._listed(home):
                if path.endswith(endings) and not _ASIDE.search(path, len(home)):
                    yield File(use, path, is_own)

    def _listed(self, folder: str) -> list[str]:
        if folder not in self._listings:
            self._listings[folder] = _files_under(folder)
        return self._listings[folder]


def _loaded(program: Program) -> Iterator[File]:
    on_stack = {path for path, _ in program.stack}
    folders, packages = set(map(os.path.dirname, on_stack)), set(map(_package_of, on_stack))
    for path in filter(_is_source, on_stack.union(program.loaded)):
        package = _package_of(path)
        if path in on_stack:
            use = Use.ON_STACK
        elif package is None or os.path.dirname(path) in folders:
            use = Use.NEAR_STACK
        else:
            use = Use.LIKELY if package in packages else Use.LOADED
        yield File(use, path, package is None)


def _package_of(path: str) -> str | None:
    """The folder of the installed package that has this file."""
    found = _PACKAGE.match(path)
    return found[0] if found else None


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _home_of(path: str) -> str:
    return _package_of(path) or os.path.dirname(path)


def _is_source(path: str) -> bool:
    if not os.path.isabs(path) or _NO_SOURCE.search(path):
        return False
    return "-packages" in path or not _STANDARD_LIBRARY.search(path)


@lru_cache(maxsize=4_096)  # it is asked for each frame of each request
def _is_own(path: str) -> bool:
    folder, name = os.path.split(path)
    is_launcher = "." not in name and os.path.basename(folder) == "bin"
    return _is_source(path) and _package_of(path) is None and not is_launcher


def _files_under(top: str) -> list[str]:
    """Follows no link, and passes over what was installed there."""
    found: list[str] = []
    folders = deque([top])
    for _ in range(MAX_FILES):
        if not folders or len(found) >= MAX_FILES:
            break
        folder = folders.popleft()
        entries = _entries(folder)
        if folder != top and any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            continue
        for entry in entries:
            if entry.name in _NO_FOLDER or (entry.name.startswith(".") and entry.name not in _HIDDEN_TEMPLATES):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.is_file(follow_symlinks=False) and not _NO_SOURCE.search(entry.name):
                found.append(entry.path)
    return found[:MAX_FILES]


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
