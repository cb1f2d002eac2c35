"""Defines the servers that make up a host, and the configuration that points Afterimage at them."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

import weights
from programs import LLAMA, WHISPER

DEFAULT_MODEL = "Qwen/Qwen3-VL-8B-Instruct-GGUF"
# Each server's port is this far above the first port.
PORT_OFFSETS = {"chat": 0, "stt": 1, "tts": 2, "embeddings": 3, "vision": 4}

Keys = dict[str, str | int]


@dataclass(frozen=True)
class Server:
    name: str
    section: str
    """The server's section in Afterimage's configuration."""
    program: list[str]
    """The server's command, without the address options."""
    keys: Keys = field(default_factory=dict)
    health_route: str = "/health"

    @property
    def takes_api_key(self) -> bool:
        return self.section.startswith("model")


@dataclass(frozen=True)
class Profile:
    servers: list[Server]
    sections: dict[str, Keys] = field(default_factory=dict)
    """Further sections for Afterimage's configuration."""


@dataclass(frozen=True)
class Host:
    """A profile at an address."""

    profile: Profile
    listen: str
    first_port: int
    key_file: Path | None

    def port(self, server: Server) -> int:
        return self.first_port + PORT_OFFSETS[server.name]

    def url(self, server: Server, address: str) -> str:
        return f"http://{f'[{address}]' if ':' in address else address}:{self.port(server)}"

    def command(self, server: Server) -> list[str]:
        key = ["--api-key-file", str(self.key_file)] if self.key_file and server.takes_api_key else []
        return [*server.program, "--host", self.listen, "--port", str(self.port(server)), *key]

    def configuration(self, address: str) -> str:
        key: Keys = {"api_key": self.key_file.read_text().strip()} if self.key_file else {}
        sections = {
            server.section: {"url": self.url(server, address), **(key if server.takes_api_key else {}), **server.keys}
            for server in self.profile.servers
        }
        return "\n".join(
            f"[{section}]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in keys.items())
            for section, keys in (sections | self.profile.sections).items()
        )


def llama(model: Path, options: str, *files: str | Path) -> list[str]:
    return [str(LLAMA.find()), "--model", str(model), *options.split(), *map(str, files)]


def embeddings() -> Server:
    return Server("embeddings", "model.embeddings", llama(weights.EMBEDDINGS.fetch(), "--embeddings"))


def whisper(model: weights.ConvertedModel, options: str, keys: Keys) -> Server:
    program = [str(WHISPER.find()), "--model", str(model.fetch()), "--no-timestamps", *options.split()]
    return Server("stt", "speech.stt", program, {"kind": "whisper-cpp", **keys})


def piper(keys: Keys) -> Server:
    program = [sys.executable, "-m", "piper.http_server", "--model", str(weights.VOICE.fetch())]
    return Server("tts", "speech.tts", program, {"kind": "piper", **keys}, health_route="/voices")


def default(source: str) -> Profile:
    """Returns the profile for a GPU, with one model that has both vision and tool calls."""
    model, projector = weights.vision_model(source)
    # The slots share the context, so one replay can use all of it while a task and an analysis wait.
    chat = llama(model, "--ctx-size 32768 --parallel 4 --kv-unified --mmproj", projector)
    return Profile([Server("chat", "model", chat), embeddings(), whisper(weights.WHISPER_SMALL, "", {}), piper({})])


def small() -> Profile:
    """Returns the profile for a CPU. No model of that size has both vision and tool calls."""
    # Flash attention works in half floats, which a generic CPU build converts in software.
    options = "--parallel 1 --temp 0 --no-warmup --flash-attn off"
    template = Path(__file__).absolute().with_name("smollm2.jinja")
    chat = llama(weights.SMALL_CHAT.fetch(), f"{options} --ctx-size 8192 --chat-template-file", template)
    vision_model = weights.SMALL_VISION.fetch()
    vision = llama(vision_model, f"{options} --ctx-size 4096 --mmproj", vision_model.with_suffix(".mmproj.gguf"))
    servers = [
        Server("chat", "model", chat, {"max_tokens": 200, "timeout_seconds": 1800}),
        Server("vision", "model.vision", vision, {"max_tokens": 100, "timeout_seconds": 180}),
        embeddings(),
        # With this context, Whisper takes 15 s of audio instead of 30, in less than half the time.
        whisper(weights.WHISPER_TINY, "--no-flash-attn --audio-ctx 768", {"timeout_seconds": 300}),
        piper({"timeout_seconds": 60}),
    ]
    return Profile(servers, {"conversation": {"timeout_seconds": 1800}})
