"""Fetches the models from Hugging Face on first use."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub

import convert
from checkpoint import Checkpoint
from common import CACHE, MODELS, KitError, log

QUANTISATION = "Q4_K_M"
VOICES_REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"


def download(repository: str, revision: str | None, patterns: list[str], folder: Path) -> Path:
    """Downloads with a progress bar, and resumes an interrupted download."""
    log(f"Downloading {repository}")
    try:
        huggingface_hub.snapshot_download(repository, revision=revision, allow_patterns=patterns, local_dir=folder)
    except Exception as error:  # The hub's errors share no base with those of its HTTP client.
        raise KitError(f"{repository} could not be downloaded: {error}") from error
    return folder


@dataclass(frozen=True)
class ConvertedModel:
    """A model that is published as safetensors, and small enough to convert here."""

    repository: str
    revision: str
    suffix: str = "gguf"
    longest_edge: int | None = None

    def fetch(self) -> Path:
        name = self.repository.split("/")[1]
        file = MODELS / f"{name}.{self.suffix}"
        if not file.exists():
            patterns = ["*config.json", "*token*.json", "vocab.*", "merges.txt", "model.safetensors"]
            patterns.append("chat_template.json")
            folder = download(self.repository, self.revision, patterns, CACHE / "downloads" / name)
            log(f"Converting {name}")
            MODELS.mkdir(parents=True, exist_ok=True)
            convert.convert(Checkpoint(folder), file, self.longest_edge)
            shutil.rmtree(folder)
        return file


@dataclass(frozen=True)
class Voice:
    """One of Piper's voices."""

    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z]{2,3}_[A-Z]{2}-\w+-\w+", self.name):
            raise KitError(f"'{self.name}' is not the name of a Piper voice, such as de_DE-thorsten-medium.")

    @property
    def language(self) -> str:
        return self.name.partition("_")[0]

    def fetch(self) -> Path:
        file = MODELS / f"{self.name}.onnx"
        if not file.exists():
            path = "/".join([self.language, *self.name.split("-"), file.name])
            # The voice file is moved last, because its presence marks the download as complete.
            parts = [f"{path}.json", path]
            folder = download("rhasspy/piper-voices", VOICES_REVISION, parts, CACHE / "downloads/voices")
            if not (folder / path).exists():
                raise KitError(f"rhasspy/piper-voices has no voice {self.name}.")
            MODELS.mkdir(parents=True, exist_ok=True)
            for part in parts:
                (folder / part).replace(MODELS / Path(part).name)
            shutil.rmtree(folder)
        return file


def vision_model(source: str) -> tuple[Path, Path]:
    """Returns the weights and the projector, from a folder or a repository of GGUF files."""
    folder = Path(source).expanduser()
    if not folder.is_dir():
        if source.count("/") != 1 or source.startswith(("/", ".", "~")):
            raise KitError(f"'{source}' is neither a folder nor a repository such as OWNER/NAME-GGUF.")
        folder = MODELS / source.replace("/", "--")
        if not folder.is_dir():
            patterns = [f"*{QUANTISATION}*.gguf", "*mmproj*[-_.][Ff]16.gguf"]
            download(source, None, patterns, CACHE / "downloads" / folder.name)
            MODELS.mkdir(parents=True, exist_ok=True)
            (CACHE / "downloads" / folder.name).replace(folder)
    files = sorted(folder.absolute().rglob("*.gguf"))
    projectors = [file for file in files if "mmproj" in file.name]
    # If the weights are in several parts, llama-server takes the first and finds the others.
    weights = [file for file in files if file not in projectors]
    if not (weights and projectors):
        missing = "projector (*mmproj*.gguf)" if weights else "model (*.gguf)"
        raise KitError(f"{folder} holds no {missing}. Name a vision model's GGUF files in MODEL.")
    return next((file for file in weights if QUANTISATION in file.name), weights[0]), projectors[0]


TINY_CHAT = ConvertedModel("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")
SMALL_CHAT = ConvertedModel("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674")
# This gives one tile per picture instead of up to seventeen, which would take a CPU minutes.
SMALL_VISION = ConvertedModel(
    "HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3", longest_edge=512
)
EMBEDDINGS = ConvertedModel("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
WHISPER_TINY = ConvertedModel("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "bin")
WHISPER_SMALL = ConvertedModel("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", "bin")
