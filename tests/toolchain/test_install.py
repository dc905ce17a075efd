"""The plain install, as a user gets it: in a fresh environment, with no source folder in reach."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_runtime.compiling import NOT_BUILT
from tests.support.system import copy_work_tree, iotid, program


def run(*command, check=True, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert not (check and result.returncode), result.stderr
    return result


def install(source, folder, **environment):
    run(sys.executable, "-m", "venv", folder)
    run(
        folder / "bin/python",
        "-m",
        "pip",
        "install",
        "--no-compile",
        source,
        cwd=folder,
        env=os.environ | environment,
    )


def install_wheel(source, folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    install(next(folder.glob("*.whl")), folder)


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    git, source = program("git"), tmp_path_factory.mktemp("source")
    copy_work_tree(source)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*author, "commit", "--message=Copy"]):
        run(git, *words, cwd=source)
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("wheel", "git", "uncompiled")}
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setenv("IOTID_CFLAGS", "-O0")
        from_git = pool.submit(install, f"git+{source.as_uri()}", folders["git"])
        install_wheel(source, folders["wheel"])
        from_git.result()
    (next(source.glob("build/lib*")) / "edge_runtime/of_an_earlier_version.py").touch()
    install(source, folders["uncompiled"], CC="no-such-compiler")
    shutil.rmtree(source)
    return folders


@pytest.fixture(params=["wheel", "git", "uncompiled"])
def installed(request, installs):
    return installs[request.param]


def test_nothing_is_left_over_from_an_earlier_build(installs):
    assert list(installs["uncompiled"].rglob("edge_runtime/scanner.py"))
    assert not list(installs["uncompiled"].rglob("of_an_earlier_version.py"))


def test_training_libraries_are_not_installed(installed):
    listed = json.loads(
        run(installed / "bin/python", "-m", "pip", "list", "--format=json", cwd=installed).stdout
    )
    names = {package["name"].lower() for package in listed}
    assert "iotid" in names
    assert not names & {"tensorflow", "keras", "tf-keras", "scapy"}


def test_classify_agrees_with_the_full_install(installed, demo):
    arguments = ("classify", demo.model, demo.with_stranger, "--json")
    plain = json.loads(run(installed / "bin/iotid", *arguments, cwd=installed).stdout)
    full = json.loads(iotid(*arguments).stdout)
    plain_verdicts, full_verdicts = (
        [(device["id"], device["status"], device["label"]) for device in result["devices"]]
        for result in (plain, full)
    )
    assert plain_verdicts == full_verdicts
    assert {"known", "unknown"} <= {status for _, status, _ in plain_verdicts}


def test_only_an_install_without_a_compiler_says_in_one_line_what_it_lacks(installs, demo):
    said = {
        kind: run(folder / "bin/iotid", "classify", demo.model, demo.benign, cwd=folder).stderr
        for kind, folder in installs.items()
    }
    assert said == {"wheel": "", "git": "", "uncompiled": f"Warning: {NOT_BUILT}\n"}


def test_train_names_the_missing_extra_in_one_line(installed, demo):
    arguments = ("train", demo.training, "--labels", demo.labels, "-o", "run")
    result = run(installed / "bin/iotid", *arguments, check=False, cwd=installed)
    assert result.returncode == 1
    assert "needs the train extra" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr


def test_deploy_repacks_the_wheel_that_was_installed(installs, demo):
    folder = installs["wheel"]
    run(folder / "bin/iotid", "deploy", demo.model, "-o", "bundle", "--platform", "armv7l", cwd=folder)
    (built,), (repacked,) = folder.glob("iotid-*.whl"), folder.glob("bundle/wheels/iotid-*.whl")

    def sources(path):
        with zipfile.ZipFile(path) as wheel:
            members = (one for one in wheel.infolist() if ".dist-info/" not in one.filename)
            return {one.filename: one.CRC for one in members if not one.filename.endswith(".so")}

    assert sources(repacked) == sources(built)
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-compile",
        *("--platform=linux_armv7l", "--python-version=3.11"),
        "--target",
        folder / "again",
        repacked,
    )
    assert (folder / "again/bin/iotid").exists()
    (module,) = folder.glob("again/edge_runtime/*.so")
    assert module.read_bytes()[18] == 40  # ELF's number for 32-bit ARM.
    names = {path.name.partition("-")[0] for path in folder.glob("bundle/wheels/*")}
    assert {"tflite_runtime", "click"} <= names
    assert not names & {"numpy", "ai_edge_litert"}
