"""Reaching a Pi over the system's `ssh`, so that the user's keys, agent and ~/.ssh/config all apply."""

import base64
import inspect
import json
import logging
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.inventory.location import DEPLOYED_STATE, FILE_NAME
from toolchain.deploy.bundle import SCRIPT, Choices, write_bundle
from toolchain.deploy.installer import machine
from toolchain.deploy.targets import DeployError, target_of

log = logging.getLogger(__name__)

PYTHON = "/usr/bin/python3"
SSH_FAILED = 255
# ssh pastes the user and host into any ProxyCommand, which a shell then reads.
DESTINATION = re.compile(r"(ssh://)?(\w[\w.@-]*@)?[\w:\[][\w.:%\[\]-]*", re.ASCII)
# SQLite holds a read lock while it serialises, so the copy is whole even if the service is writing.
READ_INVENTORY = """
import base64, sqlite3, sys
try:
    print(base64.b64encode(sqlite3.connect(f"file:{sys.argv[1]}?mode=ro", uri=True).serialize()).decode())
except sqlite3.Error as error:
    sys.exit(f"{sys.argv[1]}: {error}.")
"""
SUDO_PROBE = f"""
test -x {PYTHON} || {{ echo "it has no {PYTHON}. Run there: sudo apt install python3" >&2; exit 1; }}
echo
if [ "$(id -u)" = 0 ]; then echo root
elif ! command -v sudo >/dev/null; then echo missing
elif sudo -n true 2>/dev/null; then echo free
else echo password
fi
"""


@dataclass(frozen=True)
class Connection:
    """Commands share one login, so a password is asked for once."""

    host: str
    socket: Path

    def command(self, *options: str) -> list[str]:
        sharing = ["-S", str(self.socket), "-oControlMaster=auto", "-oControlPersist=600"]
        return ["ssh", *sharing, "-oServerAliveInterval=15", *options, "--", self.host]

    def ask(self, words: list[str], stdin: bytes = b"") -> str:
        """Return the last line of a command's output; login scripts may print others before it."""
        command = [*self.command("-T"), shlex.join(words)]
        result = subprocess.run(command, input=stdin, capture_output=True)
        if result.returncode:
            cause = _last_line(result.stderr).rstrip(".") or f"exit status {result.returncode}"
            hint = f" Check that `ssh {self.host}` works." if result.returncode == SSH_FAILED else ""
            raise DeployError(f"{self.host}: {cause}.{hint}")
        return _last_line(result.stdout)

    def show(self, words: list[str], *, terminal: bool) -> int:
        options = ["-t", "-oLogLevel=ERROR"] if terminal else ["-T", "-n"]
        return subprocess.run([*self.command(*options), shlex.join(words)]).returncode

    def close(self) -> None:
        if self.socket.exists():
            subprocess.run(self.command("-O", "exit"), capture_output=True)


@contextmanager
def _connect(host: str, otherwise: str) -> Iterator[Connection]:
    """`otherwise` says what to do without ssh."""
    if not DESTINATION.fullmatch(host):
        raise DeployError(f"{host!r} is not an ssh destination. Expected e.g. pi@raspberrypi.local.")
    if platform.system() == "Windows":
        raise DeployError(f"Windows's ssh cannot share one login. Use WSL 2, or {otherwise}.")
    if not shutil.which("ssh"):
        raise DeployError(f"There is no `ssh` command here. Install OpenSSH, or {otherwise}.")
    # A socket's path is limited to about 100 bytes, which $TMPDIR can use up.
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,
        closing(Connection(host, Path(sockets, "ssh"))) as connection,
    ):
        yield connection


def deploy_to(host: str, choices: Choices) -> None:
    with _connect(host, "make a bundle with -o") as connection, tempfile.TemporaryDirectory() as scratch:
        sudo = _find_sudo(connection)
        described = connection.ask([PYTHON, "-I", "-"], inspect.getsource(machine).encode())
        write_bundle(Path(scratch), target_of(machine.Machine(**json.loads(described)), host), choices)
        _install(connection, Path(scratch), sudo)


def fetch_inventory(host: str) -> bytes:
    """It waits in a private file there, as sudo may need the terminal for its password."""
    with _connect(host, "copy its state folder here") as connection:
        copy = _scratch_path()
        reading = _as_root(
            _find_sudo(connection), "-I", "-c", READ_INVENTORY, str(DEPLOYED_STATE / FILE_NAME)
        )
        into_copy = 'umask 077; copy=$1; shift; "$@" > "$copy" || { rm -f "$copy"; exit 1; }'
        if connection.show(["sh", "-c", into_copy, "sh", copy, *reading], terminal=sys.stdin.isatty()):
            raise DeployError(f"{host}: its inventory could not be read. Is iotid deployed there?")
        return base64.b64decode(connection.ask(["sh", "-c", 'echo; cat "$1"; rm "$1"', "sh", copy]))


def _find_sudo(connection: Connection) -> str:
    sudo = connection.ask(["sh", "-c", SUDO_PROBE])
    if sudo == "missing":
        raise DeployError(f"{connection.host}: it has no sudo. Log in as root, or install sudo there.")
    if sudo == "password" and not sys.stdin.isatty():
        raise DeployError(
            f"{connection.host}: sudo needs a password there, and there is no terminal to ask on. "
            "Run this in a terminal."
        )
    return sudo


def _as_root(sudo: str, *arguments: str) -> list[str]:
    """The command that runs the Pi's Python."""
    return [*([] if sudo == "root" else ["sudo"]), PYTHON, *arguments]


def _scratch_path() -> str:
    """On Trixie, /tmp takes its room from the memory."""
    return f"/var/tmp/iotid-{uuid.uuid4().hex}"


def _install(connection: Connection, bundle: Path, sudo: str) -> None:
    folder = _scratch_path()
    archive = _archive(bundle)
    log.info("Copying %.0f MB to %s.", len(archive) / 1e6, connection.host)
    unpack = 'mkdir -m 700 "$1" && { tar -xmo -f - -C "$1" || { rm -rf "$1"; exit 1; }; }'
    connection.ask(["sh", "-c", unpack, "sh", folder], archive)
    install = _as_root(sudo, f"{folder}/{SCRIPT}")
    tidily = 'folder=$1; shift; trap \'rm -rf "$folder"\' EXIT; trap "exit 1" HUP INT TERM; "$@"'
    # With a terminal, Ctrl-C reaches the installer and makes it roll back.
    status = connection.show(["sh", "-c", tidily, "sh", folder, *install], terminal=sys.stdin.isatty())
    if status == SSH_FAILED:
        raise DeployError(
            f"{connection.host}: the connection broke. The installer finishes or rolls back on its own; "
            "deploy again to be sure."
        )
    if status:
        # The installer or sudo has given the reason.
        raise SystemExit(1)


def _archive(bundle: Path) -> bytes:
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for path in bundle.iterdir():
                archive.add(path, path.name)
        file.seek(0)
        return file.read()


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2].strip()
