"""Parses the rig file. rig.example.toml shows every key."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from hil.rig import Device

T = TypeVar("T")


class RigFileError(Exception):
    """The rig file is invalid. The message names the key."""


class Login(NamedTuple):
    host: str
    port: int
    key: Path


class GpioSettings(NamedTuple):
    chip: str
    offset: int
    active_low: bool


class Commands(NamedTuple):
    activate: str
    deactivate: str


class SoundCard(NamedTuple):
    playback: str
    capture: str


class Stick(NamedTuple):
    node: str
    connector: str


@dataclass(frozen=True)
class Limits:
    """These are targets. No board has been measured yet."""

    boot_seconds: float = 45
    chime_seconds: float = 0.3
    answer_seconds: float = 2.0
    cpu_percent: float = 50
    celsius: float = 75


@dataclass(frozen=True)
class Settings:
    box: Login
    url: str
    encoder: str
    lanes: int
    bench: Login | None
    hdmi: str
    stick: Stick | None
    button: GpioSettings | Commands | None
    power: GpioSettings | Commands | None
    """Active means off, so that an idle bench leaves the box on."""
    light: GpioSettings | None
    sound: SoundCard | None
    plugs: dict[Device, Commands]
    """Active means unplugged."""
    limits: Limits


class Table:
    """A TOML table that tracks which keys were read, so that unknown keys can be rejected."""

    def __init__(self, values: dict[str, Any], prefix: str = "") -> None:
        self._values = values
        self._prefix = prefix
        self._known: list[str] = []
        self._tables: list[Table] = []

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def __bool__(self) -> bool:
        return bool(self._values)

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        self._known.append(key)
        value = self._values.get(key, default)
        if value is None:
            present = ", ".join(self._values) or "nothing"
            raise RigFileError(f"`{self._prefix}{key}` is missing; its table has {present}")
        if kind is float and type(value) is int:
            value = float(value)
        if not isinstance(value, kind) or type(value) is not kind:
            type_names = {
                str: "text in quotes",
                int: "a whole number",
                float: "a number",
                bool: "true or false",
            }
            raise RigFileError(f"`{self._prefix}{key}` must be {type_names.get(kind, 'a table')}")
        return value

    def table(self, key: str) -> "Table":
        self._tables.append(Table(self.get(key, dict, {}), f"{self._prefix}{key}."))
        return self._tables[-1]

    def reject_unknown_keys(self) -> None:
        for key in sorted(self._values.keys() - self._known):
            raise RigFileError(
                f"`{self._prefix}{key}` is unknown; the keys there are {', '.join(self._known)}"
            )
        for table in self._tables:
            table.reject_unknown_keys()


def load(path: Path) -> Settings:
    try:
        file = Table(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        settings = _settings(file, path.parent)
        file.reject_unknown_keys()
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, RigFileError) as error:
        raise RigFileError(f"{path}: {error}") from error
    return settings


def _settings(file: Table, folder: Path) -> Settings:
    box, bench, stick, light = map(file.table, ("box", "bench", "stick", "light"))
    sound, plugs, limits = map(file.table, ("sound", "plugs", "limits"))
    login = _login(box, folder)
    return Settings(
        box=login,
        url=f"https://{login.host}:{box.get('http_port', int, 8420)}",
        encoder=box.get("encoder", str, "v4l2h264enc"),
        lanes=box.get("lanes", int, 2),
        bench=_login(bench, folder) if bench else None,
        hdmi=file.table("hdmi").get("connector", str),
        stick=Stick(stick.get("node", str), stick.get("connector", str)) if stick else None,
        button=_switch(file.table("button"), "press", "release"),
        power=_switch(file.table("power"), "off", "on"),
        light=_line(light) if light else None,
        sound=SoundCard(sound.get("playback", str), sound.get("capture", str)) if sound else None,
        plugs={
            device: Commands(plug.get("unplug", str), plug.get("plug", str))
            for device in Device
            if (plug := plugs.table(device))
        },
        limits=Limits(
            *(
                limits.get(limit.name, float, getattr(Limits, limit.name))
                for limit in fields(Limits)
            )
        ),
    )


def _login(table: Table, folder: Path) -> Login:
    key = folder / Path(table.get("key", str)).expanduser()
    return Login(table.get("host", str), table.get("ssh_port", int, 22), key)


def _line(table: Table) -> GpioSettings:
    return GpioSettings(
        table.get("chip", str), table.get("line", int), table.get("active_low", bool, False)
    )


def _switch(table: Table, activate: str, deactivate: str) -> GpioSettings | Commands | None:
    if activate in table or deactivate in table:
        return Commands(table.get(activate, str), table.get(deactivate, str))
    return _line(table) if table else None
