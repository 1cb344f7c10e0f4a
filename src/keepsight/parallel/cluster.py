"""Running jobs on a Ray cluster."""

import logging
import os
from collections.abc import Generator, Sequence
from typing import Any

from keepsight.errors import InputError, KeepsightError
from keepsight.extras import require_extra
from keepsight.parallel.processes import Job, Outcome, WorkerClass, run_job


def run_on_ray(
    kind: WorkerClass[Job, Outcome], jobs: Sequence[Job], address: str, device: str, workers: int | None
) -> Generator[Outcome, None, None]:
    """One task for each job, with one CPU, and one GPU if `device` is cuda. At most `workers` run at a time.

    This joins a cluster and never starts one: Ray's head probes cloud metadata addresses even with statistics off.
    """
    require_extra("ray", "--ray")
    if (os.environ.get("RAY_ADDRESS") if address == "auto" else address) == "local":
        raise InputError("--ray joins a cluster that is running; to use only this machine, pass --workers")
    if device not in ("cpu", "cuda"):
        raise InputError("with --ray, --device is cpu or cuda; the cluster chooses the GPUs")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Otherwise Ray learns this machine's address by opening a socket to a public one. The cluster knows it already.
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    ours = not ray.is_initialized()
    if ours:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise InputError(f"cannot join a Ray cluster at {address}: {str(error).splitlines()[0]}") from error
    try:
        if device == "cuda" and not ray.cluster_resources().get("GPU"):
            raise InputError(f"the Ray cluster at {address} has no GPU")
        task: Any = ray.remote(num_cpus=1, num_gpus=int(device == "cuda"), max_calls=0)(run_job)
        waiting = list(reversed(jobs))
        running: list[ray.ObjectRef[Outcome]] = []
        while waiting or running:
            while waiting and len(running) < (workers or len(jobs)):
                running.append(task.remote(kind, waiting.pop(), device))
            (finished,), running = ray.wait(running)
            yield ray.get(finished)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        if isinstance(cause, KeepsightError):
            raise cause from None
        raise KeepsightError(f"a Ray task failed: {' '.join(str(cause).split())}") from error
    finally:
        if ours:
            ray.shutdown()
