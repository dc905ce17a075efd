from pathlib import Path

import click

from edge_runtime.errors import IotidError
from toolchain.options import PATH, json_option
from toolchain.terminal import prepare_for_csv
from toolchain.verbosity import add_verbosity_options

state_option = click.option(
    "--state",
    type=PATH,
    metavar="FOLDER",
    help="The folder given to `iotid run`.  [default: $XDG_STATE_HOME/iotid, or else /var/lib/iotid]",
)
device_argument = click.argument("device", metavar="ID")


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND ID]")
@state_option
@click.option("--events", is_flag=True, help="List the events instead of the devices.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@json_option
def inventory(state: Path | None, events: bool, as_csv: bool, as_json: bool) -> None:
    """List the devices that `iotid run` has seen, or change one.

    It works while the service runs. Counts and last-seen times may then be 15 minutes old.
    ID is a device's MAC, name, address or hostname.

    \b
    Example:
      iotid inventory --csv > devices.csv
      iotid inventory name 50:c7:bf:00:c7:03 "Kitchen plug"
    """
    if as_csv:
        prepare_for_csv()
    if click.get_current_context().invoked_subcommand:
        if events or as_csv or as_json:
            raise click.UsageError("--events, --csv and --json are for the listing, without a command.")
        return
    import json

    from edge_runtime.inventory.database import DamagedInventory, read_inventory
    from edge_runtime.inventory.home import DISOWNING, describe_enrolment
    from edge_runtime.inventory.location import find_inventory
    from edge_runtime.inventory.salvage import describe_salvage, salvage
    from toolchain.printing import inventory as listing
    from toolchain.printing.classification import format_event
    from toolchain.terminal import format_table

    if as_csv and as_json:
        raise IotidError("Choose --csv or --json, not both.")
    path, failure = find_inventory(state), None
    try:
        contents = read_inventory(path)
    except DamagedInventory as damage:
        contents = salvage(path)
        failure = IotidError(f"{damage} {describe_salvage(contents)} `iotid run` carries on with those.")
        if events or not contents.devices:
            raise failure from None
    contents = listing.in_time_order(contents)
    if as_json:
        click.echo(json.dumps(listing.to_json(contents, events=events)))
    elif as_csv:
        click.echo(listing.to_csv(contents, events=events), nl=False)
    elif events:
        click.echo("\n".join(map(format_event, contents.events)) or "No events yet.")
    elif contents.devices:
        click.echo(format_table(listing.TABLE_HEADER, map(listing.table_row, contents.devices)))
    else:
        click.echo("No devices yet.")
    if contents.enrolment_left and not (as_json or as_csv or events):
        click.echo(f"{describe_enrolment(contents.enrolment_left)} {DISOWNING}", err=True)
    if failure:
        raise failure


@add_verbosity_options
@inventory.command()
@device_argument
@click.argument("words", metavar="NAME", nargs=-1, required=True)
@state_option
def name(device: str, words: tuple[str, ...], state: Path | None) -> None:
    """Give one unit a name of its own. An empty NAME removes it.

    \b
    Example:
      iotid inventory name 50:c7:bf:00:c7:03 "Kitchen plug"
    """
    _order("name", device, state, " ".join(words))


@add_verbosity_options
@inventory.command()
@device_argument
@click.option("--undo", is_flag=True, help="Report it again.")
@state_option
def ignore(device: str, undo: bool, state: Path | None) -> None:
    """Leave a device out of all events and outputs.

    \b
    Example:
      iotid inventory ignore Work-laptop
    """
    _order("heed" if undo else "ignore", device, state)


@add_verbosity_options
@inventory.command()
@device_argument
@click.option(
    "--undo", is_flag=True, help="Take back all that was accepted of it, or else its place in the home."
)
@state_option
def accept(device: str, undo: bool, state: Path | None) -> None:
    """Take an incident as normal behaviour, or a stranger into the home.

    \b
    Example:
      iotid inventory accept "Kitchen plug"
    """
    _order("retract" if undo else "accept", device, state)


@add_verbosity_options
@inventory.command()
@device_argument
@state_option
def forget(device: str, state: Path | None) -> None:
    """Delete all that is known of a device, its events too.

    \b
    Example:
      iotid inventory forget 192.168.1.50
    """
    _order("forget", device, state)


def _order(action: str, device: str, state: Path | None, name: str = "") -> None:
    from edge_runtime.inventory.location import find_inventory
    from edge_runtime.inventory.orders import Action
    from edge_runtime.inventory.owner import instruct

    group = click.get_current_context().parent
    assert group is not None
    click.echo(instruct(find_inventory(state or group.params["state"]), Action(action), device, name))
