from pathlib import Path

import click

from toolchain.options import PATH, names_a_host


@click.command()
@click.argument("arguments", nargs=-1, metavar="[MODEL] [USER@HOST]")
@click.option("-o", "--output", type=PATH, metavar="FOLDER", help="Write an offline bundle instead.")
@click.option(
    "-i", "--interface", metavar="NAME", help="The interface to watch.  [default: chosen on the Pi]"
)
@click.option(
    "--platform", metavar="aarch64|armv7l", help="With -o: a 64- or 32-bit system.  [default: aarch64]"
)
@click.option(
    "--python",
    metavar="3.11|3.13",
    help="With -o: 3.11 for Bookworm, 3.13 for Trixie.  [default: 3.13, or 3.11 for armv7l]",
)
@click.option(
    "--uncompiled", is_flag=True, help="Compile nothing for the Pi. iotid is then far slower there."
)
@click.option("--no-model", is_flag=True, help="Remove the model that the Pi has.")
def deploy(
    arguments: tuple[str, ...],
    output: Path | None,
    interface: str | None,
    platform: str | None,
    python: str | None,
    uncompiled: bool,
    no_model: bool,
) -> None:
    """Install iotid as a service on a Raspberry Pi, with a model or to learn by itself.

    Deploying again upgrades, and keeps the inventory, the settings and, unless another is given, the
    model. A failure changes nothing.

    \b
    Examples:
      iotid deploy pi@raspberrypi.local
      iotid deploy home.tflite pi@raspberrypi.local
      iotid deploy home.tflite -o bundle --platform armv7l
    """
    import shlex

    from edge_runtime.model.file import load_model
    from toolchain.deploy.bundle import SCRIPT, Choices, write_bundle
    from toolchain.deploy.installer.interfaces import is_interface_name
    from toolchain.deploy.remote import deploy_to
    from toolchain.deploy.targets import DeployError, choose_target

    models, host = list(map(Path, arguments)), None
    # A lone model is far likelier to lack its destination than to be the name of a host.
    if output is None and (len(models) > 1 or (models and not _is_a_model(models[0]))):
        models, host = models[:-1], arguments[-1]
    if (
        (host is None) == (output is None)
        or len(models) > 1
        or (output and models and names_a_host(models[0]))
    ):
        raise DeployError("Give either USER@HOST to install over ssh, or -o FOLDER to write a bundle.")
    model = next(iter(models), None)
    if model and no_model:
        raise DeployError("Give a MODEL or --no-model, not both.")
    if host is not None and (platform or python):
        raise DeployError("--platform and --python go with -o. Over ssh, they are read from the Pi.")
    if interface is not None and not is_interface_name(interface):
        raise DeployError(f"{interface!r} is not an interface name. Expected e.g. eth0.")
    if model is not None:
        load_model(model).input.encoder()  # A model of a table refuses here.
    choices = Choices(model, interface, compiled=not uncompiled, removes_model=no_model)
    if host is not None:
        deploy_to(host, choices)
    elif output is not None:
        target = choose_target(platform, python)
        write_bundle(output, target, choices)
        click.echo(f"Wrote {output} for {target.name}. Copy it to the Pi, and run there:")
        click.echo(f"  sudo python3 {shlex.quote(f'{output.resolve().name}/{SCRIPT}')}")


def _is_a_model(path: Path) -> bool:
    return not names_a_host(path) and (path.is_file() or path.suffix == ".tflite")
