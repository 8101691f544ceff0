"""`provenance dsh install`, `uninstall` and `check`. `stored/` has `history`.

An install must never cost the user a working host. So Python is first started in a throwaway host, which may die. Only
then is the profile changed, and booted as a trial. If that fails, the profile is put back as it was.
"""

import json
import tempfile
from argparse import Namespace
from pathlib import Path

from ...compaction import VERBATIM_RULE
from .. import CommandError, printable
from . import bundle
from .advice import how_to_ask
from .embedding import cache_bytecode, probe, tried_record
from .host import as_typed, dsh_as_typed, failure, run_dsh
from .inspect_rows import missing_rows
from .profile import BUNDLE, Profile
from .trial import Boot, boot

_DISABLED = f"row {BUNDLE} is disabled. Enable it in cordis.patch.yml."


def install(options: Namespace) -> int:
    profile = Profile(options.profile)
    _refuse_if_added_by_host(profile)
    earlier = bundle.installed_flags(profile.bundle) if profile.is_listed() else []  # refuses a broken manifest first
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, BUNDLE)
        bundle.stage(staged, options)
        probe(staged / "plugin")
        cache_bytecode()
        _create_if_missing(profile)
        with profile.restored_on_error():
            profile.remove()  # an earlier install's rows are not the user's own, and its files may have other names
            notes = _add(profile, staged, options)
            booted = _prove(profile)

    flags = bundle.flags_of(options)
    print(f"Installed in profile {printable(profile.name)}, which still boots.")
    print("\n".join(notes) or "Nothing that the model is sent changes.")
    if dropped := [flag for flag in earlier if flag not in flags]:
        print(f"No longer in force, as this install did not repeat it: {printable(' '.join(dropped))}")
    _print_lines(how_to_ask(profile, booted, flags) if booted.enabled else f"But {_DISABLED}")
    return 0


def uninstall(options: Namespace) -> int:
    profile = Profile(options.profile)
    _refuse_if_added_by_host(profile)
    outcome = "Removed from" if profile.remove() else "Not installed in"
    print(f"{outcome} profile {printable(profile.name)}.")
    return 0


def check(options: Namespace) -> int:
    profile = Profile(options.profile)
    flags = bundle.installed_flags(profile.bundle)
    cure = as_typed("provenance", "dsh", "install", "--profile", profile.name, *flags)
    is_ours = not profile.is_added_by_host()
    problem = bundle.fault(profile.bundle) if profile.is_listed() else "it is not installed"
    if problem and is_ours:
        raise CommandError(f"profile {profile.name}: {problem}. Run: {cure}")
    booted = boot(profile, f"profile {profile.name} does not boot")
    if not booted.enabled:
        raise CommandError(f"profile {profile.name}: {_DISABLED}")
    if booted.off:
        advice = f"Run: {cure}" if is_ours else f"To use this Python instead, run {_removal(profile)} and then: {cure}"
        raise CommandError(f"profile {profile.name}: {booted.off.removesuffix('.')}. {advice}")
    print(f"OK: profile {printable(profile.name)} boots with the plugin, and Python starts inside the host.")
    _print_lines(how_to_ask(profile, booted, flags))
    return 0


def locate(options: Namespace) -> int:
    """For the glue, where no install has recorded a Python or the recorded one was updated."""
    print(json.dumps(tried_record(options.libpython)))
    return 0


def _refuse_if_added_by_host(profile: Profile) -> None:
    if profile.is_added_by_host():
        raise CommandError(f"profile {profile.name} has the plugin from dsh plugin add. First run: {_removal(profile)}")


def _removal(profile: Profile) -> str:
    return dsh_as_typed(profile.home, "plugin", "--profile", profile.name, "remove", BUNDLE)


def _create_if_missing(profile: Profile) -> None:
    if profile.manifest.exists():
        return
    finished = run_dsh(profile.home, f"--profile={profile.name}", "--dump-default-config")
    if finished.returncode:
        raise failure(f"this host could not create profile {profile.name}. Choose another with --profile", finished)


def _add(profile: Profile, staged: Path, options: Namespace) -> list[str]:
    """Puts the bundle in the profile. Returns a note on each option that changes what the model is sent."""
    rows: list[bundle.PatchRow] = []
    notes = []
    if options.with_inspect_tool:
        rows, note = missing_rows(profile)
        notes.append(note)
    if options.keep_verbatim:
        notes.append(f"A second plugin changes each compaction request, and no other, by adding:\n{VERBATIM_RULE}")
    bundle.write_rows(staged, options, rows)
    profile.add(staged)
    return notes


def _prove(profile: Profile) -> Boot:
    try:
        booted = boot(profile, f"the install was undone: profile {profile.name} does not boot with the plugin")
    except CommandError:
        profile.remove()
        boot(profile, f"nothing was installed: profile {profile.name} does not boot, even without the plugin")
        raise
    if booted.enabled and booted.off:
        raise CommandError(f"the install was undone: in profile {profile.name}, {booted.off}.")
    return booted


def _print_lines(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n")
