"""A gateway with an inventory, on the simulated home."""

from pathlib import Path

from edge_runtime.inventory.database import read_inventory
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.inventory.orders import Action
from edge_runtime.inventory.owner import instruct
from edge_runtime.inventory.store import Store
from edge_runtime.live.service import Service
from edge_runtime.live.signals import Requests
from edge_runtime.pipeline import Pipeline
from tests.support.live import Scripted
from tests.support.traffic import as_frames
from toolchain.simulation.home import write_home
from toolchain.simulation.records import read_records


class Home:
    """A gateway that is started anew, on one inventory, for each stretch of traffic."""

    name = "test"

    def __init__(self, model, folder):
        self.model, self._folder = model, folder

    def traffic(self, devices, day, minutes=5):
        path = self._folder / "traffic.pcap"
        write_home(path, start=1_768_000_000 + day * 86400, duration=minutes * 60, seed=1, devices=devices)
        return list(read_records(path))

    def hear(self, records, batch=10_000):
        """Return the type and id of each event."""
        pipeline = Pipeline(self.model)
        self.events, store = [], Store(self._folder, recall_events=0, enrolment=pipeline.enrolment.left)
        batches = [as_frames(records[start : start + batch]) for start in range(0, len(records), batch)]
        source = Scripted(batches, is_live=False, is_file=True)
        Service(Path(), pipeline, source, Requests(), store=store, outputs=[self]).run()
        store.close()
        return [(str(event.type), event.id) for event in self.events]

    def live(self, devices, day, minutes=5, batch=10_000):
        return self.hear(self.traffic(devices, day, minutes), batch)

    def say(self, action, device, name=""):
        return instruct(self._folder / FILE_NAME, Action(action), device.mac, name)

    @property
    def file(self):
        return self._folder / FILE_NAME

    @property
    def devices(self):
        return {device.id: device for device in read_inventory(self._folder / FILE_NAME).devices}

    def publish(self, event, device):
        self.events.append(event)

    def update(self, snapshot):
        self.snapshot = snapshot

    def problem(self):
        return None
