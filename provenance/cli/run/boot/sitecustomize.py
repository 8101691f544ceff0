"""Python runs this as it starts. That Python may be old, so this file asks little of it."""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(_HERE)))

if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]

    # The command's own package, under another name, since the program may have its own copy of any version.
    # These two packages are left empty, as what they import is not for the hook.
    for _name, _folder in (("_provenance", _PACKAGE), ("_provenance.cli", os.path.join(_PACKAGE, "cli"))):
        sys.modules.setdefault(_name, type(sys)(_name)).__path__ = [_folder]
    try:
        __import__("_provenance.cli.run.inside.start", fromlist=["start"]).start()
    except Exception:
        # Leaves the command a link to this Python, whose name is that of processes.py's `UNLOADED`.
        for _address in os.environ.get("PROVENANCE_RUN", "").splitlines():
            try:  # noqa: SIM105
                os.symlink(sys.executable, _address.split(" ", 1)[-1] + ".unloaded." + str(os.getpid()))
            except OSError:
                pass

    _ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")  # the user's own, or another tool's
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", _ours)  # the import that is running expects to find one
