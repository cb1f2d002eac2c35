"""Defines what a scenario can do to a box from the outside. Each rig implements this."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import StrEnum
from typing import Literal, Protocol

from PIL.Image import Image

from hil.evdev import InputEvent
from hil.shell import Shell
from hil.sound import Sound


class Signal(StrEnum):
    OK = "ok"
    NONE = "none"
    NO_SYNC = "no-sync"
    OUT_OF_RANGE = "out-of-range"


class Device(StrEnum):
    CAPTURE = "capture"
    ENCODER = "encoder"
    SOUND = "sound"
    GPIO = "gpio"
    USB = "usb"


class Rig(Protocol):
    @property
    def shell(self) -> Shell:
        """A root shell on the box. This and `url` may change after a power cut."""

    @property
    def url(self) -> str: ...

    @property
    def hardware_encoder(self) -> str:
        """The name of the board's V4L2 encoder, as the status reports it."""

    @property
    def stick(self) -> str:
        """The node of a capture stick that the service uses only if `source` names it."""

    def address_of(self, port: int) -> str:
        """Returns the address at which the box reaches this computer's loopback port."""

    def reset(self) -> None:
        """Plugs in every device, and shows a black VGA picture."""

    def show(self, picture: Image) -> None:
        """Sends the picture until another is shown. A different size causes a mode change."""

    def set_signal(self, signal: Signal) -> None: ...

    def flap(self, times: int) -> None:
        """Cuts and restores the signal in quick succession, as a loose cable does."""

    def show_on_stick(self, colour: Literal["red", "blue"] | None) -> None:
        """Fills the stick's input with a colour. `None` leaves it without a signal."""

    def press(self, *seconds: float) -> None:
        """Holds the button down, up, down and so on for these times, then leaves it up."""

    def light_is_on(self) -> bool: ...

    def speaking(self, sound: Sound) -> AbstractContextManager[None]:
        """Plays the sound to the microphone, until it or the block ends."""

    def listening(self) -> AbstractContextManager[Callable[[], Sound]]:
        """Yields a function that returns all that the speaker has played during the block."""

    def reading_input(self) -> AbstractContextManager[Callable[[], list[InputEvent]]]:
        """Yields a function that returns the keyboard and pointer events during the block."""

    def plug(self, device: Device) -> None: ...

    def unplug(self, device: Device) -> None: ...

    def cut_power(self) -> None:
        """Cuts the power without warning, and returns once the shell answers again."""
