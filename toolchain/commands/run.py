from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from edge_runtime.outputs.registry import OutputSettings
from toolchain.options import PATH, Command, given


def output_options(command: Command) -> Command:
    for setting in reversed(fields(OutputSettings)):
        command = click.option(f"--{setting.name.replace('_', '-')}", **setting.metadata)(command)
    return command


@click.command()
@click.argument("model", type=PATH, required=False)
@click.option("-i", "--interface", metavar="NAME", help="The interface to watch.")
@click.option(
    "-r",
    "--read",
    type=PATH,
    metavar="PATH",
    help="Replay a capture or a folder instead, and stop at its end.",
)
@click.option("--config", type=PATH, metavar="FILE", help="A TOML file whose keys are these options' names.")
@click.option(
    "--state",
    type=PATH,
    metavar="FOLDER",
    help="Where the inventory is kept.  [default: $XDG_STATE_HOME/iotid; none for a replay]",
)
@click.option(
    "--promiscuous/--no-promiscuous",
    default=None,
    help="Also receive frames for other hosts, as a mirror port or a bridge needs.  [default: on]",
)
@output_options
def run(model: Path | None, config: Path | None, **flags: Any) -> None:
    """Watch a network, and print events as JSON Lines.

    Without MODEL it learns by itself, and takes the devices of its first 24 hours for the home. It needs
    CAP_NET_RAW and only listens. SIGHUP loads MODEL again; SIGTERM and Ctrl-C save the inventory and stop.

    \b
    Examples:
      iotid run -i eth0 --page 8080
      iotid run home.tflite -r today.pcap
      ssh router tcpdump -U -w - -i br-lan not port 22 | iotid run -r -
    """
    from edge_runtime.live.config import choose_settings
    from edge_runtime.live.process import serve

    serve(model, choose_settings(given(**flags), config))
