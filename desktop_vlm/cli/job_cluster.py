"""`caption --ray`."""

from argparse import Namespace
from collections.abc import Generator, Iterable
from dataclasses import replace

from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import UsageError
from desktop_vlm.folders.parcels import Parcel, Read, Reply, Send
from desktop_vlm.folders.request import JobRequest
from desktop_vlm.models import store


def sender(options: Namespace, request: JobRequest, read: Read, terminal: Terminal) -> Send | None:
    """Ray is started only when there is a picture to answer."""
    for name, count in (("--ray-cpus", options.ray_cpus), ("--ray-workers", options.ray_workers)):
        if count is not None and options.ray is None:
            raise UsageError(f"{name} needs --ray ADDRESS.")
        if count is not None and count < 1:
            raise UsageError(f"{name} must be 1 or more.")
    if options.ray is None:
        return None
    if "-" in options.paths:
        raise UsageError("--ray takes files and folders. Leave it out for a picture that is piped in.")
    from desktop_vlm.ray import cluster, worker  # other jobs start sooner without these

    cluster.check_address(options.ray)
    if not (model := store.locate(request.model)).hub_id:  # a node has another working folder
        request = replace(request, model=str(model.folder))

    def send(parcels: Iterable[Parcel], count: int) -> Generator[Reply, None, None]:
        specialists = worker.installed_specialists() if request.is_checked else ()
        setup = worker.Setup(request, options.device, options.precision, not options.no_cache, specialists, read)
        with cluster.connect(options.ray):  # around all use of the pool, as Ray would otherwise start itself again
            from desktop_vlm.ray.pool import Pool  # Ray reads its settings when it is imported

            yield from Pool(setup, options.ray_cpus, options.ray_workers, terminal.progress).answer(parcels, count)

    return send
