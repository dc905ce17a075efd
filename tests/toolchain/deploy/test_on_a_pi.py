"""Deploying to a stand-in Pi with real sshd, sudo and systemd. Its bundles hold this machine's wheels."""

import json
import os
import pty
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.ssh import PASSWORD, booted_pi, start_sshd, wait_for
from tests.support.system import iotid, network_namespace, program
from toolchain.data.gateways import read_gateways
from toolchain.deploy.installer.manifest import checksum
from toolchain.training.settings import Settings
from toolchain.training.train import sampling_for

# The real command, with one more target: the system Python of this machine.
WITH_THIS_MACHINE = """
import json, os, platform, subprocess
os.environ["IOTID_CFLAGS"] = "-O0 -fno-sanitize=undefined"
from toolchain.cli import main
from toolchain.deploy import targets
from toolchain.deploy.installer import machine

described = subprocess.check_output(["/usr/bin/python3", "-I", machine.__file__])
multiarch, python, _ = json.loads(described).values()
glibc = int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1])
targets.TARGETS.insert(0, targets.Target("the test machine", platform.machine(), multiarch, python, glibc))
main()
"""
DEPLOY = [sys.executable, "-c", WITH_THIS_MACHINE, "deploy"]
NETWORK = """
ip link add lan type veth peer name devices
for link in lan devices; do ip link set $link up; done
ip address add 192.0.2.2/24 dev lan
ip route add default via 192.0.2.1
"""
INSTALLED = """
cd /
for place in opt/iotid etc/iotid etc/systemd/system usr/local/bin/*iotid* usr/local/bin/.iotid*; do
    find $place -maxdepth 3 -printf '%p %l %m\\n' 2>/dev/null || true
done | sort
cat etc/iotid/iotid.toml etc/systemd/system/iotid.service 2>/dev/null || true
getent passwd iotid || true
"""
# Stands for a release that migrates the inventory and then goes wrong.
FAULTY_RUN = """
import os, pathlib, socket, sys, time
import click

@click.command(context_settings={{"ignore_unknown_options": True}})
@click.argument("ignored", nargs=-1)
def run(ignored):
    state = pathlib.Path(os.environ["STATE_DIRECTORY"])
    for path in [*state.iterdir(), state / "migrated"]:
        path.write_text("another schema")
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    ready = lambda: systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    {fault}
"""


def deploy(site, *arguments):
    command = [*DEPLOY, *map(str, arguments)]
    return subprocess.run(
        command, env=site.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def service(pi, name):
    return pi.shell(f"systemctl show --value --property={name} iotid")


def inventory(pi):
    listed = json.loads(pi.shell("iotid inventory --json"))
    return {(device["id"], device["first_seen"]) for device in listed["devices"]}


def copy_bundle(bundle, pi, files=(), *, fault=None):
    """Put a bundle on the Pi, with some files replaced or added."""
    folder = pi.path("/bundle")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(bundle, folder)
    changed = list(files)
    for name in changed:
        (folder / name).write_bytes(files[name])
    if fault:
        changed.append("wheels/unpacked_last.whl")
        with zipfile.ZipFile(folder / changed[-1], "w") as wheel:
            wheel.writestr("toolchain/commands/run.py", FAULTY_RUN.format(fault=fault))
    manifest = json.loads((folder / "bundle.json").read_text())
    manifest["checksums"].update({name: checksum(folder / name) for name in changed})
    (folder / "bundle.json").write_text(json.dumps(manifest))


def install(pi, *options):
    return pi.run("python3", "/bundle/install.py", *options, check=False)


@pytest.fixture(scope="module")
def bundle(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    subprocess.run([*DEPLOY, demo.model, "-o", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def site(demo, tmp_path_factory):
    """A Pi that was deployed to over ssh, and has since seen a home's traffic."""
    with network_namespace() as namespace, booted_pi(namespace, tmp_path_factory.mktemp("pi")) as pi:
        pi.shell(NETWORK)
        path = start_sshd(pi, tmp_path_factory.mktemp("ssh"))
        site = SimpleNamespace(pi=pi, environment={**os.environ, "PATH": path})
        model = shutil.copy(demo.model, tmp_path_factory.mktemp("model") / "it's $(a) model;.tflite")
        site.result = deploy(site, model, "pi@gateway")
        assert site.result.returncode == 0, site.result.stderr
        namespace.run(program("tcpreplay"), "--pps=5000", "-i", "devices", demo.benign)
        wait_for(lambda: '"identified"' in pi.shell("journalctl -u iotid"), "an event in the journal")
        pi.shell("systemctl restart iotid")
        site.inventory = inventory(pi)
        assert len(site.inventory) > 3
        yield site


@pytest.fixture
def fresh_pi(namespace, tmp_path):
    with booted_pi(namespace, tmp_path) as pi:
        yield pi


def test_service_watches_the_lan_as_its_own_user_with_one_capability(site):
    assert "is watching lan" in site.result.stderr
    status = site.pi.shell(f"cat /proc/{service(site.pi, 'MainPID')}/status")
    fields = {line.split()[0]: line.split()[1:] for line in status.splitlines()}
    assert set(fields["Uid:"]) == {site.pi.shell("id -u iotid")} != {"0"}
    cap_net_raw = 1 << 13
    assert int(fields["CapEff:"][0], 16) == int(fields["CapBnd:"][0], 16) == cap_net_raw
    assert site.pi.shell("systemctl is-enabled iotid") == "enabled"
    assert site.pi.shell("stat -c '%a %G' /etc/iotid/iotid.toml") == "640 iotid"
    assert site.pi.shell("cd /var/lib/iotid; stat -c %a:%U . inventory.sqlite").split() == [
        "700:iotid",
        "600:iotid",
    ]
    assert not list(site.pi.path("/var/tmp").glob("iotid-*"))


def test_systemd_accepts_the_unit_and_rates_it_hardened(site):
    verified = site.pi.run("systemd-analyze", "verify", "/etc/systemd/system/iotid.service")
    assert "iotid" not in verified.stdout + verified.stderr
    site.pi.run(
        "systemd-analyze", "security", "--offline=true", "--threshold=25", "/etc/systemd/system/iotid.service"
    )


def test_reload_loads_the_model_without_a_restart(site):
    process = service(site.pi, "MainPID")
    site.pi.shell("systemctl reload iotid")
    wait_for(lambda: "Loaded" in site.pi.shell(f"journalctl _PID={process}"), "the reload")
    assert service(site.pi, "MainPID") == process


def test_upgrade_with_a_sudo_password_keeps_inventory_and_settings(site, model, tmp_path):
    pi = site.pi
    pi.shell("echo 'page = 8080  # mine' >> /etc/iotid/iotid.toml")
    settings = pi.shell("cat /etc/iotid/iotid.toml")
    newer = tmp_path / "newer.tflite"
    newer.write_bytes(replace(model, about={**model.about, "note": "newer"}).to_bytes())

    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", "--wait", *DEPLOY, newer, "careful@gateway"]
    with subprocess.Popen(
        command, env=site.environment, stdin=terminal, stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        screen = b""
        while b"password for careful" not in screen:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, f"{PASSWORD}\n".encode())
    os.close(keyboard)

    assert process.returncode == 0
    assert pi.shell("sha256sum /opt/iotid/current/model.tflite").split()[0] == checksum(newer)
    assert pi.shell("cat /etc/iotid/iotid.toml") == settings
    assert inventory(pi) >= site.inventory
    assert pi.shell("ss -Hlt sport = 8080")
    assert len(list(pi.path("/opt/iotid/releases").iterdir())) == 1


def test_training_reads_what_the_pi_has_learnt_and_leaves_no_copy_there(site, model, monkeypatch):
    """The replay is so quick that the busiest devices are flooding, and those have no sample."""
    monkeypatch.setenv("PATH", site.environment["PATH"])
    found = read_gateways([Path("pi@gateway")], None, sampling_for(Settings()))
    assert {"Smart plug"} < {each.label for each in found.recordings} <= set(model.labels)
    assert not list(site.pi.path("/var/tmp").glob("iotid-*"))


def test_a_bundle_without_a_model_keeps_the_pis_unless_told_to_remove_it(site, bundle):
    pi, path = site.pi, site.pi.path("/bundle/bundle.json")
    for removes in (False, True):
        copy_bundle(bundle, pi)
        manifest = json.loads(path.read_text()) | {"removes_model": removes}
        del manifest["checksums"]["model.tflite"]
        path.write_text(json.dumps(manifest))
        assert install(pi).returncode == 0
        assert ("model.tflite" in service(pi, "ExecStart")) != removes
        assert service(pi, "ActiveState") == "active"
    assert inventory(pi) >= site.inventory


def test_sudo_password_without_a_terminal_is_refused_before_any_work(site, demo):
    result = deploy(site, demo.model, "careful@gateway")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "sudo needs a password" in line


def test_machine_without_python_is_told_how_to_get_it(site, demo):
    site.pi.shell("mv /usr/bin/python3 /usr/bin/kept")
    try:
        result = iotid("deploy", demo.model, "pi@gateway", env=site.environment)
    finally:
        site.pi.shell("mv /usr/bin/kept /usr/bin/python3")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "sudo apt install python3" in line


def test_refused_login_gives_the_reason_in_one_line(site, demo):
    result = deploy(site, demo.model, "nobody-here@gateway")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "Permission denied" in line


def test_failure_on_the_pi_fails_the_command_and_leaves_no_upload(site, demo):
    before = site.pi.shell(INSTALLED)
    result = deploy(site, demo.model, "pi@gateway", "-i", "eth9")
    assert result.returncode == 1
    assert "no interface 'eth9'" in result.stderr.splitlines()[-1]
    assert site.pi.shell(INSTALLED) == before
    assert not list(site.pi.path("/var/tmp").glob("iotid-*"))


def test_model_that_fails_its_check_never_stops_the_service(site, bundle, model):
    pi = site.pi
    copy_bundle(
        bundle, pi, {"model.tflite": replace(model, check_outputs=1 - model.check_outputs).to_bytes()}
    )
    before = pi.shell(INSTALLED), service(pi, "MainPID")
    result = install(pi)
    assert result.returncode == 1
    assert "check vectors" in result.stderr
    assert (pi.shell(INSTALLED), service(pi, "MainPID")) == before


def assert_rolled_back(site, before):
    assert site.pi.shell(INSTALLED) == before
    assert service(site.pi, "ActiveState") == "active"
    assert inventory(site.pi) >= site.inventory
    assert not site.pi.path("/var/lib/iotid/migrated").exists()


@pytest.mark.parametrize("fault", ["sys.exit('out of luck')", "ready(); sys.exit('out of luck')"])
def test_release_that_does_not_run_is_rolled_back_with_its_inventory(site, bundle, fault):
    unit = (bundle / "iotid.service").read_bytes() + b"# newer\n"
    copy_bundle(bundle, site.pi, {"iotid.service": unit}, fault=fault)
    before = site.pi.shell(INSTALLED)
    result = install(site.pi, "-i", "devices")
    assert result.returncode == 1
    assert "did not start: out of luck" in result.stderr
    assert_rolled_back(site, before)


def test_hang_up_halfway_is_rolled_back_and_a_second_installer_is_refused(site, bundle):
    pi = site.pi
    copy_bundle(bundle, pi, fault="time.sleep(600)")
    before = pi.shell(INSTALLED)
    script = "echo $$ > /run/installer; exec python3 /bundle/install.py"
    with subprocess.Popen(pi.command("sh", "-c", script), stderr=subprocess.PIPE) as installer:
        wait_for(pi.path("/var/lib/iotid/migrated").exists, "the new release to start")
        assert "under way" in install(pi).stderr
        installer.stderr.close()
        pi.shell("kill -HUP $(cat /run/installer)")
    assert installer.returncode == 1
    assert_rolled_back(site, before)


def test_failed_first_installation_leaves_nothing(fresh_pi, bundle):
    copy_bundle(bundle, fresh_pi, {"iotid.toml": b'colour = "blue"\n'})
    before = fresh_pi.shell(INSTALLED)
    result = install(fresh_pi, "-i", "lo")
    assert result.returncode == 1
    assert "colour" in result.stderr.splitlines()[-1]
    assert fresh_pi.shell(INSTALLED) == before
    assert not fresh_pi.path("/var/lib/iotid").exists()


def test_full_card_leaves_nothing(fresh_pi, bundle):
    copy_bundle(bundle, fresh_pi)
    fresh_pi.shell("mount -t tmpfs -o size=5m tmpfs /opt")
    before = fresh_pi.shell(INSTALLED)
    result = install(fresh_pi, "-i", "lo")
    assert result.returncode == 1
    assert "No space left" in result.stderr.splitlines()[-1]
    assert fresh_pi.shell(INSTALLED) == before


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("truncate -s 1000 wheels/numpy*; python3 install.py", "damaged"),
        ("rm bundle.json; python3 install.py", "damaged"),
        ("""sed -i 's/"python": "/&1/' bundle.json; python3 install.py""", "This bundle is for"),
        ("echo 'page = ' >> iotid.toml; python3 install.py", "not valid TOML"),
        ("chmod 755 .; runuser -u nobody python3 install.py", "sudo"),
        ("rm -r /run/systemd/system; python3 install.py", "--no-start"),
    ],
)
def test_installer_refuses_in_one_line(fresh_pi, bundle, script, reason):
    copy_bundle(bundle, fresh_pi)
    result = fresh_pi.run("sh", "-c", f"cd /bundle; {script}", check=False)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert reason in line
    assert not fresh_pi.path("/opt/iotid").exists()
