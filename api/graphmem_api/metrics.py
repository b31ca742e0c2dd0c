"""Collects metrics for Prometheus. They say how the service is doing, and nothing of its callers or its memories."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess, values

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_LATENCY_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    """Counts and times the requests of one worker."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(name, meaning, registry=registry, multiprocess_mode="livesum")

        self._requests = Counter("graphmem_requests", "Requests answered.", ["operation", "status"], registry=registry)
        self._seconds = Histogram(
            "graphmem_request_seconds",
            "How long they took.",
            ["operation"],
            registry=registry,
            buckets=_LATENCY_BUCKETS,
        )
        self.in_flight = gauge("graphmem_requests_in_flight", "Requests being answered.")
        gauge("graphmem_workers", "Processes that answer requests.").set(1)
        self._store_up = Gauge(
            "graphmem_store_up", "Whether the store answers.", registry=registry, multiprocess_mode="mostrecent"
        )
        build = Gauge("graphmem_build_info", "The version.", ["version"], registry=registry, multiprocess_mode="max")
        build.labels(version("graphmem")).set(1)

    def observe(self, operation: str, status: int, seconds: float) -> None:
        self._requests.labels(operation, status).inc()
        self._seconds.labels(operation).observe(seconds)

    def report(self, *, store_up: bool) -> bytes:
        """Return the metrics of all workers, whichever of them is asked."""
        self._store_up.set(store_up)
        if _FOLDER not in os.environ:
            return generate_latest(self._registry)
        multiprocess.MultiProcessCollector(of_all := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(of_all)


@contextmanager
def pooled_metrics() -> Iterator[None]:
    """Keep the metrics of this process and its children in files from now on, so that each can add them up."""
    with TemporaryDirectory(prefix="graphmem-metrics-", ignore_cleanup_errors=True) as folder:
        os.environ[_FOLDER] = folder
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]  # else chosen once, at import
        yield


def forget_worker(pid: int | None) -> None:
    """Drop the gauges of a worker that has ended. Its counts stay."""
    multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
