"""Runs each trial before and after its cure, and exits with 1 unless all hold.

    python -m tools.cures ENVIRONMENTS [FRAMEWORK[:PROBLEM] ...]

The frameworks are installed in folders under ENVIRONMENTS. The waste and the bill are the simulated cache's own.
"""

import sys
import tempfile
from pathlib import Path

from provenance import Observer, prices
from provenance.cli.cures import problem_of
from provenance.cli.cures.table import CURES
from provenance.report.account_text import costly_rows

from . import stage
from .model import Model
from .trials import TRIALS

_UNDER_RUN = (str(Path(sys.executable).with_name("provenance")), "run")
_LEAST_FALL = 3  # percent, of the prompt tokens and of the bill: less may be the cache's rounding


def play(trial, shape, source, environment, under=()):
    """The model once it has served the program, and what was printed on standard error."""
    with tempfile.TemporaryDirectory() as scratch, Model(trial.script, trial.gap) as model:
        details = {"variant": trial.variant, "shape": shape, "source": source, "under": under}
        done = stage.run(trial.framework, environment, Path(scratch), model, **details)
    if done.returncode or model.refused or not model.served:
        raise RuntimeError(f"it ended with {done.returncode}: {model.refused}\n{done.stderr[-2_000:]}")
    return model, done.stderr


def is_named(trial, model, printed):
    """Whether `run` gave the cure. The pauses are only on the cache's clock, so those are judged from its record."""
    if trial.problem.startswith("needs_"):
        observer = Observer(price=prices.installed())
        for format, body, usage, at in model.exchanges:
            observer.observe(None, body, format, at=at).usage(usage)
        return trial.problem in map(problem_of, costly_rows(observer.summary().account))
    (cure,) = (each for each in CURES if (each.framework, each.problem) == (trial.framework, trial.problem))
    return cure.text in printed


def judge(trial, shape, environment):
    """What was measured, and what is wrong if anything is."""
    sources = trial.sources()
    before, printed = play(trial, shape, sources[0], environment, _UNDER_RUN)
    after, _ = play(trial, shape, sources[1], environment)
    if trial.problem == "no_usage":
        counted = [sum(usage is not None for _, _, usage, _ in model.exchanges) for model in (before, after)]
        figures, helped = "requests with usage {} -> {}".format(*counted), counted == [0, len(after.served)]
    else:
        bill = after.bill / before.bill - 1
        figures = f"paid twice {before.paid_again:.0f}% -> {after.paid_again:.0f}%, bill {bill:+.0%}"
        helped = after.paid_again <= before.paid_again - _LEAST_FALL and 100 * bill <= -_LEAST_FALL
    if helped != trial.helps:
        return figures, "it helped" if helped else "it did not help"
    return figures, None if is_named(trial, before, printed) else f"it was not named\n{printed[-2_000:]}"


def main(environments, *wanted):
    failures = 0
    for trial in TRIALS:
        if wanted and not {trial.framework, f"{trial.framework}:{trial.problem}"} & set(wanted):
            continue
        stage.install(trial.framework, Path(environments).absolute())
        for shape in trial.shapes:
            try:
                figures, fault = judge(trial, shape, Path(environments, trial.framework).absolute())
            except RuntimeError as error:
                figures, fault = "", str(error)
            failures += bool(fault)
            name = f"{trial.framework}:{trial.problem} ({trial.variant}, {shape})"
            print(f"{name:48} {figures:36} {'FAIL: ' + fault if fault else 'ok'}", flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
