"""Running trackers over a selection, and picking up where an earlier run stopped."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from keepsight.evaluation.scoring import Results
from keepsight.evaluation.selection import Selection
from keepsight.evaluation.specs import TrackerSpec
from keepsight.evaluation.store import Store
from keepsight.evaluation.workers import Job, Outcomes
from keepsight.progress import progress, say


def run_trackers(
    selection: Selection,
    specs: list[TrackerSpec],
    folder: Path,
    device: str,
    execute: Callable[[list[Job]], Outcomes],
) -> list[Results]:
    """Run what `folder` does not yet hold. Every sequence is checked before the first one runs."""
    protocol, items = selection.protocol, selection.items
    for item in items:
        item.sequence.check_frames()
        protocol.check(item.sequence)
    everyone = []
    pending = []
    for spec in specs:
        stores = {dataset: Store.open(folder, spec, device, protocol, dataset) for dataset in selection.datasets}
        results = Results(spec.label, {dataset.name: store.folder for dataset, store in stores.items()})
        everyone.append(results)
        # The longest go first, so that workers finish together.
        for item in sorted(items, key=lambda item: -len(item.sequence)):
            if not stores[item.dataset].is_done(item.sequence):
                pending.append((spec, item, stores[item.dataset], results))
    if reused := len(items) * len(specs) - len(pending):
        say(f"reusing {reused} finished run{'s' * (reused != 1)} in {folder}")
    if not pending:
        return everyone
    jobs = [Job(number, spec, protocol, item.sequence) for number, (spec, item, *_) in enumerate(pending)]
    with closing(execute(jobs)) as outcomes:
        for outcome in progress(outcomes, len(jobs), "evaluated", unit="sequence"):
            spec, item, store, results = pending[outcome.number]
            if outcome.error is None:
                store.save(item.sequence, outcome.files, outcome.timing)
            else:
                store.mark_outdated(item.sequence)
                results.failures[item.key] = outcome.error
                say(f"{spec.label} failed on {item.key}: {outcome.error}")
    return everyone
