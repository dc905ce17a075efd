"""Making bundles, with the real pip reading a folder of made-up wheels."""

import json
import zipfile
from importlib import metadata

import pytest
from click.testing import CliRunner

from toolchain.cli import main
from toolchain.deploy.bundle import Choices, write_bundle
from toolchain.deploy.dependencies import fetch_dependencies
from toolchain.deploy.installer.machine import Machine
from toolchain.deploy.targets import DeployError, choose_target, target_of


def make_wheel(folder, name, version="1", *requires, tag="py3-none-any"):
    folder.mkdir(exist_ok=True)
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(
            f"{info}/METADATA", "\n".join([*fields, *(f"Requires-Dist: {one}" for one in requires)])
        )
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")


def versions(folder):
    return {"-".join(path.name.split("-")[:2]) for path in folder.glob("*.whl")}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def index(tmp_path, monkeypatch):
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    return tmp_path / "index"


@pytest.fixture
def needs_one_library(index, monkeypatch):
    monkeypatch.setattr(metadata.Distribution, "requires", ["library"])
    monkeypatch.setattr("toolchain.deploy.bundle.compiled_module", lambda target: target.platform.encode())
    make_wheel(index, "library")


@pytest.fixture
def model_file(tmp_path):
    (tmp_path / "home.tflite").write_bytes(b"model")
    return tmp_path / "home.tflite"


@pytest.mark.parametrize(
    ("platform", "python", "expected"),
    [("aarch64", "3.13", {"numpy-1", "modern-1"}), ("armv7l", "3.11", {"narrow-1"})],
)
def test_markers_are_those_of_the_target_at_every_depth(index, tmp_path, platform, python, expected):
    make_wheel(tmp_path / "wheels", "top", "1", "middle[fast]", 'training; extra == "train"')
    needs = ['narrow; platform_machine == "armv7l"', 'modern; python_version > "3.12" and extra == "fast"']
    make_wheel(index, "middle", "1", "numpy", 'desktop; platform_machine == "x86_64"', *needs)
    for name in ("numpy", "narrow", "modern", "desktop", "training"):
        make_wheel(index, name)
    fetch_dependencies(tmp_path / "wheels", choose_target(platform, python))
    assert versions(tmp_path / "wheels") == {"top-1", "middle-1", *expected}


def test_limit_found_later_replaces_a_wheel_and_what_only_it_needed(index, tmp_path):
    make_wheel(tmp_path / "wheels", "top", "1", "shared", "strict")
    make_wheel(index, "strict", "1", "shared<2")
    make_wheel(index, "shared", "1")
    make_wheel(index, "shared", "2", "newcomer")
    make_wheel(index, "newcomer")
    fetch_dependencies(tmp_path / "wheels", choose_target(None, None))
    assert versions(tmp_path / "wheels") == {"top-1", "strict-1", "shared-1"}


def test_wheel_that_needs_a_newer_glibc_is_passed_over(index, tmp_path):
    make_wheel(tmp_path / "wheels", "top", "1", "native")
    make_wheel(index, "native", "1", tag="cp311-cp311-manylinux_2_27_aarch64")
    make_wheel(index, "native", "2", tag="cp311-cp311-manylinux_2_39_aarch64")
    fetch_dependencies(tmp_path / "wheels", choose_target("aarch64", "3.11"))
    assert versions(tmp_path / "wheels") == {"top-1", "native-1"}


@pytest.mark.usefixtures("needs_one_library")
def test_bundling_again_drops_old_wheels_and_keeps_what_the_user_wrote(index, tmp_path, model_file):
    folder = tmp_path / "bundle"
    write_bundle(folder, choose_target(None, None), Choices(model_file))
    (folder / "iotid.toml").write_text("page = 8080\n")
    (folder / "notes.txt").write_text("mine")
    make_wheel(index, "library", "2")
    write_bundle(folder, choose_target("armv7l", None), Choices(folder / "model.tflite", "wlan0"))
    assert versions(folder / "wheels") == {f"iotid-{metadata.version('iotid')}", "library-2"}
    assert (folder / "iotid.toml").read_text() == "page = 8080\n"
    assert (folder / "notes.txt").read_text() == "mine"
    assert (folder / "model.tflite").read_bytes() == b"model"
    manifest = json.loads((folder / "bundle.json").read_text())
    assert (manifest["multiarch"], manifest["interface"]) == ("arm-linux-gnueabihf", "wlan0")


@pytest.mark.usefixtures("needs_one_library")
def test_bundling_again_without_a_model_leaves_none(tmp_path, model_file):
    for model in (model_file, None):
        write_bundle(tmp_path / "bundle", choose_target(None, None), Choices(model))
        assert (tmp_path / "bundle" / "model.tflite").exists() == bool(model)


@pytest.mark.usefixtures("needs_one_library")
def test_failed_download_leaves_the_earlier_bundle_or_nothing(index, tmp_path, model_file):
    write_bundle(tmp_path / "earlier", choose_target(None, None), Choices(model_file))
    next(index.iterdir()).unlink()
    before = contents(tmp_path)
    for name in ("earlier", "new"):
        with pytest.raises(DeployError, match="No matching distribution found for library"):
            write_bundle(tmp_path / name, choose_target(None, None), Choices(model_file))
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("needs_one_library")
@pytest.mark.parametrize("compiled", [True, False])
def test_the_wheel_has_the_pis_module_or_none_and_never_this_machines(tmp_path, model_file, compiled):
    write_bundle(tmp_path / "bundle", choose_target("armv7l", None), Choices(model_file, compiled=compiled))
    with zipfile.ZipFile(next(tmp_path.glob("bundle/wheels/iotid-*"))) as wheel:
        modules = [wheel.read(name) for name in wheel.namelist() if "_compiled" in name]
    assert modules == [b"armv7l"] * compiled


@pytest.mark.parametrize("lacking", ["the compiler", "headers"])
@pytest.mark.usefixtures("index")
def test_no_bundle_is_written_without_a_module_unless_that_is_asked_for(
    tmp_path, model_file, monkeypatch, lacking
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if lacking == "headers":
        monkeypatch.setattr("sysconfig.get_path", lambda name: str(tmp_path))
    with pytest.raises(DeployError, match=f"{lacking}.*--uncompiled"):
        write_bundle(tmp_path / "bundle", choose_target(None, None), Choices(model_file))
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        (Machine("aarch64-linux-gnu", "3.13", False), "64-bit Raspberry Pi OS Trixie"),
        (Machine("aarch64-linux-gnu", "3.11", False), "64-bit Raspberry Pi OS Bookworm"),
        (Machine("arm-linux-gnueabihf", "3.11", False), "32-bit Raspberry Pi OS Bookworm"),
    ],
)
def test_supported_machine_gets_its_target(machine, expected):
    assert target_of(machine, "pi").name == expected


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (Machine("arm-linux-gnueabihf", "3.11", True), "ARMv6"),
        (Machine("arm-linux-gnueabihf", "3.13", False), "no TFLite interpreter for Python 3.13"),
        (Machine("aarch64-linux-gnu", "3.9", False), "no bundle for Python 3.9"),
        (Machine("x86_64-linux-gnu", "3.11", False), "no bundle for x86_64"),
    ],
)
def test_other_machine_is_refused_with_the_reason(machine, reason):
    with pytest.raises(DeployError, match=f"^pi: .*{reason}"):
        target_of(machine, "pi")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["MODEL"], "either USER@HOST"),
        (["MODEL", "pi@gateway", "-o", "new"], "either USER@HOST"),
        (["MODEL", "pi@gateway", "--python", "3.11"], "go with -o"),
        (["MODEL", "--", "-oProxyCommand=touch new"], "not an ssh destination"),
        (["MODEL", "pi@$(touch new)"], "not an ssh destination"),
        (["MODEL", "-o", "new", "-i", 'eth0"\nstate = "/'], "not an interface name"),
        (["MODEL", "-o", "new", "--platform", "armv7l", "--python", "3.13"], "no TFLite interpreter"),
        (["MODEL", "-o", "."], "not a bundle"),
        (["MODEL", "-o", "notes.txt"], "not a bundle"),
        (["notes.txt", "-o", "new"], "not a TFLite model"),
        (["MODEL", "ssh://pi@[::1]:2222"], "no `ssh` command"),
    ],
)
def test_bad_arguments_get_one_line_and_change_nothing(demo, tmp_path, monkeypatch, arguments, reason):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))  # Even a broken check cannot reach a host.
    (tmp_path / "notes.txt").write_text("mine")
    result = CliRunner().invoke(
        main, ["deploy", *(str(demo.model) if one == "MODEL" else one for one in arguments)]
    )
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert reason in line
    assert contents(tmp_path) == {tmp_path / "notes.txt": b"mine"}
