"""`make test-guests MODEL_URL=`, with a host on loopback in place of the owner's."""

import os
import re
import subprocess
from pathlib import Path

from callers import scripted_host
from scenarios import SCENARIOS


def qualify(binary, script, only):
    with scripted_host(script) as host:
        command = ["make", "test-guests", f"BINARY={binary}", f"ONLY={only}", f"MODEL_URL={host}"]
        environment = {name: value for name, value in os.environ.items() if name not in ("RUNS", "MAKEFLAGS")}
        return subprocess.run(
            command, cwd=Path(__file__).parents[2], env=environment, stdout=subprocess.PIPE, text=True, check=False
        )


def test_a_model_that_reaches_the_goal_passes_with_its_steps_counted(binary):
    ran = qualify(binary, SCENARIOS["boot_menu"].script, "boot_menu")
    assert re.search(r"^boot_menu-1 +reached +4 ", ran.stdout, re.MULTILINE), ran.stdout
    assert "1 of 1 goals (100%)" in ran.stdout and ran.returncode == 0


def test_a_model_that_only_says_that_it_is_done_fails(binary):
    ran = qualify(binary, lambda agent: agent.look(), "boot_order")
    assert re.search(r"^boot_order-1 +missed +1 .* completed: ", ran.stdout, re.MULTILINE), ran.stdout
    assert "0 of 1 goals (0%)" in ran.stdout and ran.returncode != 0
