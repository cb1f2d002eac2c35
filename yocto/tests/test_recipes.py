"""Runs each recipe's own steps on this checkout."""

import json
import logging
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import bb.codeparser
import pytest
from conftest import LAYER, PROJECT, Layer, Recipe

BOARDS = [profile.parent.name for profile in PROJECT.glob("board/*/config.txt")]
SYSTEM_FILES = LAYER / "recipes-core/afterimage-system/files/root"


def install(recipe: Recipe) -> set[str]:
    recipe.unpack_files()
    binary = recipe.path("B") / "target/release/afterimage"
    binary.parent.mkdir(parents=True)
    binary.touch()
    recipe.run("do_install")
    return recipe.installed()


def with_lock_file(layer: Layer, more: str) -> Recipe:
    checkout = layer.build / "checkout"
    checkout.mkdir()
    shutil.copy(PROJECT / "Cargo.toml", checkout)
    (checkout / "Cargo.lock").write_text((PROJECT / "Cargo.lock").read_text() + more)
    return layer.recipe("afterimage", AFTERIMAGE_CHECKOUT=checkout)


@pytest.mark.parametrize(
    "file", sorted(LAYER.glob("recipes-*/*/*.bb*")), ids=lambda file: file.name
)
def test_bitbake_parses_it(layer: Layer, file: Path) -> None:
    recipe = layer.parse(file)
    assert recipe["SRC_URI"] or recipe["IMAGE_INSTALL"] or recipe["RAUC_BUNDLE_SLOTS"]
    assert recipe["PN"] != recipe["DISTRO"]
    for name in recipe.data:
        # BitBake reads each shell function with a parser of its own, which knows less than sh.
        if recipe.data.getVarFlag(name, "func") and not recipe.data.getVarFlag(name, "python"):
            bb.codeparser.ShellParser(name, logging.getLogger()).parse_shell(recipe[name])


def test_the_fetcher_gets_each_locked_crate_with_its_checksum(layer: Layer) -> None:
    recipe = layer.recipe("afterimage")
    urls = [url for url in recipe["SRC_URI"].split() if url.startswith("crate://")]
    fetched = bb.fetch2.Fetch(urls, recipe.data).ud.values()

    locked = tomllib.loads((PROJECT / "Cargo.lock").read_text())["package"]
    assert {(crate.parm["downloadfilename"], crate.sha256_expected) for crate in fetched} == {
        (f"{crate['name']}-{crate['version']}.crate", crate["checksum"])
        for crate in locked
        if "source" in crate
    }
    assert bb.parse.check_dependency(recipe.data, f"{recipe['AFTERIMAGE_CHECKOUT']}/Cargo.lock")


def test_a_crate_from_git_is_refused_by_name(
    layer: Layer, caplog: pytest.LogCaptureFixture
) -> None:
    crate = '\n[[package]]\nname = "forked"\nversion = "1.0.0"\nsource = "git+file:///forked#1"\n'
    with pytest.raises((bb.BBHandledException, bb.data_smart.ExpansionError)):
        with_lock_file(layer, crate)
    assert "Cargo.lock takes forked from git+file" in caplog.text


def test_the_files_taken_from_the_checkout_are_all_that_cargo_needs(layer: Layer) -> None:
    recipe = layer.recipe("afterimage")
    recipe.unpack_files()
    source = recipe.path("S")

    metadata = ("cargo", "metadata", "--offline", "--no-deps", "--format-version=1")
    packages = json.loads(subprocess.check_output(metadata, cwd=source))["packages"]
    assert {(package["name"], package["version"]) for package in packages} >= {
        ("afterimage", recipe["PV"])
    }
    assert (source / "build.rs").exists() == (PROJECT / "build.rs").exists()
    for file in source.glob("src/**/*.rs"):
        shipped = (
            ""
            if "tests" in str(file.relative_to(source))
            else file.read_text().split("#[cfg(test)]\nmod tests {")[0]
        )
        for included in re.findall(r'include_(?:str|bytes)!\((?:concat!\(|\s)*"(.*?)"', shipped):
            assert (file.parent / included).exists(), f"{file.name} includes {included}"


@pytest.mark.parametrize("name", ["afterimage", "afterimage-system"])
def test_all_that_is_installed_is_packaged(layer: Layer, name: str) -> None:
    recipe = layer.recipe(name)
    installed = install(recipe)

    assert any(path.endswith(".service") for path in installed)
    packaged = tuple(f"{folder}/" for folder in recipe["FILES:${PN}"].split())
    assert [path for path in installed if not path.startswith(packaged)] == []


def test_the_user_and_groups_are_those_that_the_units_need(layer: Layer) -> None:
    recipe = layer.recipe("afterimage")
    groups = {command.split()[-1] for command in recipe["GROUPADD_PARAM:${PN}"].split(";")}
    declared = (PROJECT / "systemd/afterimage.sysusers").read_text()

    assert groups == set(re.findall(r"^[ug] (\S+)", declared, re.MULTILINE))
    assert recipe["USERADD_PARAM:${PN}"].split()[-1:] == re.findall(
        r"^u (\S+)", declared, re.MULTILINE
    )


def test_a_box_trusts_the_owners_key_and_takes_its_own_boards_bundles(layer: Layer) -> None:
    keys = layer.build / "keys"
    root = layer.build / "root"
    subprocess.run([PROJECT / "yocto/make-key", keys], check=True)
    settings = {"AFTERIMAGE_KEYS": keys, "MACHINE": "raspberrypi5", "D": root, "IMAGE_ROOTFS": root}
    for name in ("afterimage", "afterimage-keyring"):
        install(layer.recipe(name, **settings))
    layer.recipe("afterimage-image", **settings).run("afterimage_finish_root")

    bundle = layer.recipe("afterimage-bundle", **settings)
    rauc = dict(
        re.findall(r"^([\w-]+)=(.*)", (root / "etc/rauc/system.conf").read_text(), re.MULTILINE)
    )
    assert rauc["compatible"] == bundle["RAUC_BUNDLE_COMPATIBLE"] == "afterimage-raspberrypi5"
    assert rauc["bundle-formats"] == bundle["RAUC_BUNDLE_FORMAT"]
    assert (root / rauc["path"].lstrip("/")).read_text() == bundle.path(
        "RAUC_CERT_FILE"
    ).read_text()
    secret = bundle.path("RAUC_KEY_FILE").read_bytes()
    assert not [path for path in root.rglob("*") if path.is_file() and secret in path.read_bytes()]


@pytest.mark.parametrize("board", BOARDS)
def test_the_boot_partition_has_the_boards_profile_and_its_overlays(
    layer: Layer, board: str
) -> None:
    recipe = layer.recipe("afterimage-boot", AFTERIMAGE_BOARD=board)
    recipe.unpack_files()
    recipe.run("do_compile")
    recipe.run("do_deploy")
    boot = recipe.path("DEPLOYDIR") / "afterimage-boot"

    config = (boot / "config.txt").read_text()
    assert (PROJECT / f"board/{board}/config.txt").read_text() in config
    named = re.findall(r"^dtoverlay=([\w-]+)", config, re.MULTILINE)
    built = recipe["RPI_KERNEL_DEVICETREE_OVERLAYS"].split()
    assert named and {f"overlays/{name}.dtbo" for name in named} <= set(built)
    assert (PROJECT / "board/u-boot/slots.cmd").read_bytes() in (boot / "boot.scr").read_bytes()
    assert (boot / "afterimage.txt").is_file()


def test_the_partition_layout_matches_the_boot_files(layer: Layer) -> None:
    parts = re.findall(r"^part .*", (LAYER / "files/wic/afterimage.wks").read_text(), re.MULTILINE)
    tries, boot, a, b, data = parts
    state = (PROJECT / "board/image/fw_env.config").read_text().splitlines()[-1].split()

    assert f"--no-table --offset {int(state[1], 16) // 1024}" in tries
    assert "vfat" in boot
    slot = int(layer.recipe("afterimage-image")["IMAGE_ROOTFS_MAXSIZE"]) // 1024
    assert a.endswith(f"--fixed-size {slot}M") and b.endswith(f"--fixed-size {slot}M")
    assert data.startswith("part /data")


def test_systemd_understands_every_line_of_the_images_own_units(tmp_path: Path) -> None:
    units = list(SYSTEM_FILES.rglob("*.service"))
    assert units
    for unit in units:
        # The check insists that each command exists.
        copy = tmp_path / unit.name
        copy.write_text(re.sub(r"/usr/sbin/\w+", "/bin/true", unit.read_text()))
        verify = ("systemd-analyze", "verify", "--recursive-errors=no", copy)
        result = subprocess.run(verify, capture_output=True, text=True, check=True)
        assert unit.name not in result.stdout + result.stderr


def test_the_key_is_made_once_and_never_replaced(tmp_path: Path) -> None:
    def make_key(folder: str) -> subprocess.CompletedProcess[str]:
        command = (PROJECT / "yocto/make-key", tmp_path / folder)
        return subprocess.run(command, capture_output=True, text=True, check=False)

    key = tmp_path / "ours/key.pem"
    certificate = tmp_path / "ours/certificate.pem"
    assert "Keep a copy" in make_key("ours").stdout
    first = key.read_text()
    assert key.stat().st_mode & 0o777 == 0o600
    assert make_key("ours").returncode == 0

    make_key("another")
    shutil.copy(tmp_path / "another/certificate.pem", certificate)
    assert "is not the certificate of" in make_key("ours").stderr
    certificate.unlink()
    assert "has only one of" in make_key("ours").stderr
    assert key.read_text() == first


@pytest.mark.parametrize("board", BOARDS)
def test_a_profile_gives_its_usb_port_one_role_and_its_encoder_its_full_clock(board: str) -> None:
    lines = (PROJECT / f"board/{board}/config.txt").read_text().splitlines()
    assert ("dtoverlay=dwc2,dr_mode=peripheral" in lines) != ("otg_mode=1" in lines)
    assert ("h264_freq_min=500" in lines) == (board != "pi5")
