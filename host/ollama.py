"""Runs a real Ollama for the tests. Its models are made from our own GGUF files, so nothing is pulled."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import processes
import weights
from common import CACHE, KitError, log
from programs import OLLAMA

HOME = CACHE / "ollama-home"
# Ollama offers tools only to a model whose template, in Go's syntax, uses them.
TOOLS_TEMPLATE = Path(__file__).with_name("smollm2.gotmpl")


def modelfiles() -> dict[str, str]:
    """Ollama lists the newest model first. That is the embedder here, as it often is for users."""
    with_tools = f'TEMPLATE """{TOOLS_TEMPLATE.read_text()}"""'
    return {
        "smollm2-135m": f"FROM {weights.TINY_CHAT.fetch()}\n",
        "smollm2-1.7b": f"FROM {weights.SMALL_CHAT.fetch()}\n{with_tools}\n",
        "all-minilm": f"FROM {weights.EMBEDDINGS.fetch()}\n",
    }


@contextmanager
def serving() -> Iterator[str]:
    """Yields the address of a server on loopback, with a home and models apart from the user's own."""
    program = OLLAMA.find()
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    HOME.mkdir(parents=True, exist_ok=True)
    own = {"HOME": str(HOME), "OLLAMA_MODELS": str(HOME / "models"), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    environment = os.environ | own
    with (
        tempfile.NamedTemporaryFile(prefix="ollama-", suffix=".log") as output,
        subprocess.Popen([program, "serve"], env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            processes.wait_until_healthy("Ollama", server, f"{url}/api/version", Path(output.name))
            create_models(program, environment)
            yield url
        finally:
            server.terminate()


def create_models(program: Path, environment: dict[str, str]) -> None:
    """Creates all the models again if any has changed, so that their order holds."""
    wanted = modelfiles()
    record = HOME / "created"
    if record.exists() and record.read_text() == repr(wanted):
        return
    for name, text in wanted.items():
        log(f"Creating {name} in Ollama")
        (HOME / "Modelfile").write_text(text)
        create = [str(program), "create", name, "--file", str(HOME / "Modelfile")]
        created = subprocess.run(create, env=environment, capture_output=True, text=True, check=False)
        if created.returncode != 0:
            raise KitError(f"Ollama could not create {name}: {created.stderr[-500:]}")
    record.write_text(repr(wanted))
