"""Writes Whisper in whisper.cpp's format, which is older than GGUF.

The file is a header, the mel filters, the vocabulary, and then each tensor behind its shape and name.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from checkpoint import Checkpoint, Json, Tensor

MAGIC = int.from_bytes(b"ggml")
FLOAT32, FLOAT16 = 0, 1

# This maps the parts of Transformers' names to those of OpenAI's, which whisper.cpp keeps.
NAME_PARTS = {
    "layers": "blocks",
    "self_attn": "attn",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn": "cross_attn",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "final_layer_norm": "mlp_ln",
    "embed_tokens": "token_embedding",
}


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def header(config: Json) -> bytes:
    def stack(side: str, positions: int) -> bytes:
        heads, layers = config[f"{side}_attention_heads"], config[f"{side}_layers"]
        return integers(positions, config["d_model"], heads, layers)

    return (
        integers(MAGIC, config["vocab_size"])
        + stack("encoder", config["max_source_positions"])
        + stack("decoder", config["max_target_positions"])
        + integers(config["num_mel_bins"], FLOAT16)
    )


def mel_filters(preprocessor: Json) -> bytes:
    filters = np.array(preprocessor["mel_filters"], dtype="<f4")
    return integers(*filters.shape) + filters.tobytes()


def vocabulary(token_ids: dict[str, int]) -> Iterator[bytes]:
    """Yields the vocabulary.

    In a token, printable bytes stand for themselves, and the others count up from U+0100.
    """
    printable = [byte for byte in range(256) if chr(byte).isprintable() and chr(byte) != " "]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable}
    byte_of |= {chr(0x100 + index): byte for index, byte in enumerate(others)}
    yield integers(len(token_ids))
    for token in sorted(token_ids, key=token_ids.__getitem__):
        yield integers(len(token)) + bytes(byte_of[letter] for letter in token)


def original_name(name: str) -> str:
    match name.split(".")[1:]:
        case [side, "embed_positions", "weight"]:
            return f"{side}.positional_embedding"
        case ["encoder", "layer_norm", kind]:
            return f"encoder.ln_post.{kind}"
        case ["decoder", "layer_norm", kind]:
            return f"decoder.ln.{kind}"
        case parts:
            return ".".join(NAME_PARTS.get(part, part) for part in parts)


def entry(name: str, tensor: Tensor) -> bytes:
    """Encodes one tensor. whisper.cpp fixes each type and shape, and weight matrices are half
    floats.
    """
    is_half = tensor.ndim > 1 and name.endswith(".weight")
    is_column = name in ("encoder.conv1.bias", "encoder.conv2.bias")
    shape = (len(tensor), 1) if is_column else tensor.shape
    description = integers(len(shape), len(name), FLOAT16 if is_half else FLOAT32, *reversed(shape))
    return description + name.encode() + tensor.astype("<f2" if is_half else "<f4").tobytes()


def save(checkpoint: Checkpoint, path: Path) -> None:
    """Writes atomically, so that an interrupted run leaves nothing that looks like a model."""
    partial = path.with_suffix(".part")
    with partial.open("wb") as file:
        file.write(header(checkpoint.config))
        file.write(mel_filters(checkpoint.json("preprocessor_config.json")))
        file.writelines(vocabulary(checkpoint.json("vocab.json")))
        for name, tensor in checkpoint.tensors():
            if name.startswith("model."):  # The output layer repeats the token embedding.
                file.write(entry(original_name(name), tensor))
    partial.replace(path)
