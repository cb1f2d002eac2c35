"""Parses our layer with BitBake's own parser.

A test cannot fetch the other layers, so their classes are empty here, and the few variables that
our recipes take from them are set below.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import Mock

# The BitBake on PyPI comes without its hash server, which a parser imports and never calls.
sys.modules["hashserv"] = sys.modules["hashserv.client"] = Mock()

import bb.data
import bb.event
import bb.fetch2
import bb.parse
import bb.siggen
import pytest

PROJECT = Path(__file__).parents[2]
LAYER = PROJECT / "yocto/meta-afterimage"

BASE = """
OVERRIDES = "pn-${PN}:${DISTRO}:class-target"
THISDIR = "${@os.path.dirname(d.getVar('FILE'))}"
PN = "${@bb.parse.vars_from_file(d.getVar('FILE'), d)[0]}"
PV = "${@bb.parse.vars_from_file(d.getVar('FILE'), d)[1] or '1.0'}"
BP = "${PN}-${PV}"
FILESPATH = "${FILESEXTRAPATHS}${THISDIR}/files"
FILESEXTRAPATHS = ""
WORKDIR = "${TOPDIR}/${PN}"
UNPACKDIR = "${WORKDIR}/sources"
S = "${UNPACKDIR}/${BP}"
B = "${S}"
D = "${WORKDIR}/image"
DEPLOYDIR = "${WORKDIR}/deploy"
DL_DIR = "${TOPDIR}/downloads"
CARGO_TARGET_SUBDIR = "release"
BB_NO_NETWORK = "1"
sysconfdir = "/etc"
localstatedir = "/var"
nonarch_libdir = "/usr/lib"
systemd_unitdir = "/usr/lib/systemd"
systemd_system_unitdir = "/usr/lib/systemd/system"
FILES:${PN} = "/etc /usr/bin /usr/libexec /usr/share/${PN}"
"""


@dataclass(frozen=True)
class Recipe:
    data: bb.data_smart.DataSmart

    def __getitem__(self, name: str) -> str:
        return self.data.getVar(self.data.expand(name)) or ""

    def path(self, name: str) -> Path:
        return Path(self[name])

    def unpack_files(self) -> None:
        files = [url for url in self["SRC_URI"].split() if url.startswith("file://")]
        self.path("UNPACKDIR").mkdir(parents=True)
        bb.fetch2.Fetch(files, self.data).unpack(self["UNPACKDIR"])

    def run(self, function: str) -> None:
        self.path("B").mkdir(parents=True, exist_ok=True)
        script = f'bbfatal() {{ echo "$*" >&2; exit 1; }}\n{self[function]}'
        subprocess.run(["sh", "-ec", script], cwd=self["B"], check=True)

    def installed(self) -> set[str]:
        found = (path for path in self.path("D").rglob("*") if not path.is_dir())
        return {f"/{path.relative_to(self['D'])}" for path in found}


@dataclass(frozen=True)
class Layer:
    build: Path

    def recipe(self, name: str, **variables: object) -> Recipe:
        (file,) = (
            path
            for path in LAYER.glob("recipes-*/*/*.bb")
            if re.split("[_.]", path.name)[0] == name
        )
        return self.parse(file, **variables)

    def parse(self, file: Path, **variables: object) -> Recipe:
        (self.build / "classes").mkdir(exist_ok=True)
        for inherited in re.findall(
            r'^(?:inherit|BBCLASSEXTEND =) "?([^"\n]*)', file.read_text(), re.MULTILINE
        ):
            for name in inherited.split():
                (self.build / f"classes/{name}.bbclass").touch()
        (self.build / "base.conf").write_text(BASE)

        data = bb.data.init()
        data.setVar("__bbclasstype", "recipe")
        for name, value in {"TOPDIR": self.build, "BBPATH": self.build, "LAYERDIR": LAYER}.items():
            data.setVar(name, str(value))
        data.setVar("PATH", os.environ["PATH"])
        bb.parse.siggen = bb.siggen.init(data)
        for conf in (
            LAYER / "conf/layer.conf",
            self.build / "base.conf",
            *LAYER.glob("conf/distro/*"),
        ):
            bb.parse.handle(str(conf), data, True)
        for name, value in variables.items():
            data.setVar(name, str(value))
        if file.suffix == ".bbappend":
            # The recipe that it adds to is in another layer.
            data.setVar("__BBAPPEND", str(file))
            file = self.build / file.with_suffix(".bb").name
            file.touch()
        return Recipe(bb.parse.handle(str(file), data)[""])


@pytest.fixture
def layer(tmp_path: Path) -> Layer:
    return Layer(tmp_path)
