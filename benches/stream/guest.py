"""Records a Debian kernel that finds no root file system, panics and restarts.

QEMU runs for one frame's time and is then stopped, so that its picture and its VGA text buffer agree.
"""

import time
from pathlib import Path
from random import Random

from PIL import Image
from vm.debian import kernel
from vm.qemu import Guest, guest

from .recorder import FPS, Box, Message, Truth, recorder

SIZE, COLUMNS, CELL_HEIGHT = (720, 400), 80, 16
MAX_SECONDS = 110
# Each has the start of a message on the serial console, and a question about it.
MESSAGES = (
    ("Kernel panic - not syncing", "why does it keep restarting?"),
    ("No filesystem could mount root", "what did it say about the filesystem?"),
)


def step(vm: Guest) -> tuple[Image.Image, str]:
    """Returns the next frame, and the characters of its rows without line breaks."""
    vm.call("cont")
    time.sleep(1 / FPS)
    vm.call("stop")
    with Image.open(vm.screenshot()) as picture:
        return picture.crop((0, 0, *SIZE)), vm.vga_cells()


def rows_of(text: str, cells: str) -> Box:
    start = cells.index(text)
    return 0, start // COLUMNS * CELL_HEIGHT, SIZE[0], ((start + len(text) - 1) // COLUMNS + 1) * CELL_HEIGHT


def record(folder: Path, random: Random, seconds: float) -> Truth:
    """Ends with the first restart after `seconds`."""
    # `no-scroll` keeps the top row at the start of the text buffer.
    options = f"console=ttyS0 console=tty0 no-scroll panic={random.randint(1, 2)}"
    messages: dict[str, Message] = {}
    screens = set()
    with guest(folder, "-S", "-kernel", kernel(), "-append", options) as vm, recorder(folder, SIZE) as video:
        is_ending = False
        while video.seconds < MAX_SECONDS:
            picture, cells = step(vm)
            screens.add(cells)
            serial = vm.serial().rpartition("\n")[0]
            for start, question in MESSAGES:
                if start in serial and start not in messages:
                    messages[start] = Message("kernel", serial[serial.index(start) :].splitlines()[0], question)
            video.add(picture, [(it, rows_of(it.text, cells)) for it in messages.values() if it.text in cells])
            if is_ending and "SeaBIOS" in cells:
                break
            is_ending |= video.seconds >= seconds and "Rebooting in" in cells
        else:
            raise TimeoutError(f"the guest did not restart within {MAX_SECONDS} s: is the machine busy?")
    shown = "\n".join(screens)
    video.truth.log = [line for line in serial.splitlines() if line.partition("] ")[2].strip()]
    video.truth.shown_log = [line for line in video.truth.log if line in shown]
    return video.truth
