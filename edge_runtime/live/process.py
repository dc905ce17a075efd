"""The service as a process: its signals, and opening and closing its parts."""

import logging
import signal
from contextlib import ExitStack
from pathlib import Path

from edge_runtime.errors import InventoryError, IotidError
from edge_runtime.inventory.home import describe_enrolment
from edge_runtime.inventory.store import Store
from edge_runtime.live.config import Settings
from edge_runtime.live.deliveries import Deliveries
from edge_runtime.live.lines import logging_without_waiting
from edge_runtime.live.service import RECENT_EVENTS, Service
from edge_runtime.live.signals import listen_for_stop
from edge_runtime.live.sources import open_source
from edge_runtime.live.systemd import notify
from edge_runtime.model.file import load_model
from edge_runtime.outputs.registry import open_outputs
from edge_runtime.pipeline import Pipeline

log = logging.getLogger(__name__)


def serve(model: Path | None, settings: Settings) -> None:
    """Run until SIGTERM or SIGINT, or the end of a replay. Call it from the main thread."""
    requests = listen_for_stop()
    signal.signal(signal.SIGHUP, lambda number, frame: setattr(requests, "reload", True))
    pipeline = Pipeline(load_model(model) if model else None)
    with logging_without_waiting():
        with ExitStack() as parts:
            source = open_source(settings.interface, settings.read, promiscuous=settings.promiscuous)
            store = None
            if settings.state is not None:
                store = Store(settings.state, recall_events=RECENT_EVENTS, enrolment=pipeline.enrolment.left)
                parts.callback(store.close)
            with ExitStack() as opened:
                outputs = open_outputs(settings.outputs)
                for output in outputs:
                    opened.callback(output.close)
                service = Service(model, pipeline, source, requests, store=store, outputs=outputs)
                parts.callback(_account_for_the_rest, service.deliveries, store)  # After their last try.
                kept = (
                    f"The inventory is in {settings.state}."
                    if store
                    else "No inventory is kept without --state."
                )
                log.info("%s %s. %s", "Watching" if source.is_live else "Replaying", source.name, kept)
                if pipeline.enrolment.left:
                    log.info("%s", describe_enrolment(pipeline.enrolment.left))
                notify("READY=1")
                counts = service.run()
        log.info("Stopped after %s.", counts.describe())
        if store is not None and store.problem:
            raise InventoryError(store.problem)
        if not source.is_live and (failed := service.deliveries.incomplete()):
            raise IotidError(
                f"Not everything was delivered to {' and '.join(f'--{name}' for name in failed)}."
            )


def _account_for_the_rest(deliveries: Deliveries, store: Store | None) -> None:
    if store is not None:
        store.keep(deliveries.undelivered())
    deliveries.log_shortfalls(kept=store is not None)
