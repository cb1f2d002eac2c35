"""Saves the screens in a folder, and prints each as JSON with PP-OCR's reading of it."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from rapidocr import RapidOCR

from . import browser, guests, x11


def main(folder: Path) -> None:
    screens = [screen for kind in (x11, guests, browser) for screen in kind.capture(folder)]
    # Screens are upright, so the orientation classifier is turned off.
    pp_ocr = RapidOCR(
        params={
            "Global.use_cls": False,
            "Global.log_level": "error",
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
    pp_ocr(folder / f"{screens[0].name}.png")  # The first run also loads the models.
    for screen in screens:
        before = time.process_time()
        lines = pp_ocr(folder / f"{screen.name}.png").txts or ()
        reading = {"text": "\n".join(lines), "cpu_seconds": time.process_time() - before}
        print(json.dumps(asdict(screen) | {"pp_ocr": reading}), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
