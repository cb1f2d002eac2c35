"""Converts a small Hugging Face model for llama-server or whisper-server, without PyTorch.

It knows the four families that the kit runs: SmolLM2 (a Llama), SmolVLM (an Idefics3, which is a
Llama behind a SigLIP picture encoder), MiniLM (a BERT) and Whisper. For any other model, download a
ready-made file or use the server's own converter.
"""

from pathlib import Path

import gguf

import whisper_ggml
from checkpoint import Checkpoint, Json, Tensor, UnsupportedModelError

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def is_vision_tensor(tensor_name: str) -> bool:
    return tensor_name.startswith(("model.vision_model.", "model.connector."))


def gguf_name(names: gguf.TensorNameMap, tensor_name: str) -> str:
    name = names.get_name(tensor_name, try_suffixes=(".weight", ".bias"))
    if name is None:
        raise UnsupportedModelError(f"GGUF has no place for its tensor {tensor_name}")
    return name


def interleave_rotary_halves(weights: Tensor, heads: int) -> Tensor:
    """Transformers rotates row i of a head with row i + n/2; llama.cpp rotates neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[-1]).swapaxes(1, 2).reshape(weights.shape)


def add_vocabulary(writer: gguf.GGUFWriter, checkpoint: Checkpoint, size: int) -> None:
    tokenizer = checkpoint.json("tokenizer.json")
    # The embedding table may have more rows than there are tokens.
    texts = [f"[unused {number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        texts[number] = text
        kinds[number] = gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        texts[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(checkpoint.folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)  # The chat template writes it.


def language_model(checkpoint: Checkpoint, config: Json) -> gguf.GGUFWriter:
    """Converts the Llama, with its matrices quantised to eight bits."""
    layers = config["num_hidden_layers"]
    heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(None, "llama")
    writer.add_name(checkpoint.folder.name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(layers)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, checkpoint, config["vocab_size"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for source_name, stored in checkpoint.tensors():
        if is_vision_tensor(source_name):
            continue
        name = gguf_name(names, source_name.replace("text_model.", ""))
        rotary_heads = {"q_proj": heads, "k_proj": key_heads}.get(source_name.split(".")[-2])
        tensor = interleave_rotary_halves(stored, rotary_heads) if rotary_heads else stored
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quantize(tensor, Q8_0), raw_dtype=Q8_0)
    return writer


def projector(checkpoint: Checkpoint, longest_edge: int | None) -> gguf.GGUFWriter:
    """Converts the vision encoder, and the layer that turns its output into the Llama's tokens.

    It stays in float32, because a generic x86-64 build of llama.cpp converts half floats in
    software.
    """
    config = checkpoint.config["vision_config"]
    preprocessor = checkpoint.json("preprocessor_config.json")
    writer = gguf.GGUFWriter(None, "clip")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_preproc_image_size(longest_edge or preprocessor["size"]["longest_edge"])
    writer.add_vision_image_mean(preprocessor["image_mean"])
    writer.add_vision_image_std(preprocessor["image_std"])
    writer.add_vision_image_size(config["image_size"])
    writer.add_vision_patch_size(config["patch_size"])
    writer.add_vision_block_count(config["num_hidden_layers"])
    writer.add_vision_embedding_length(config["hidden_size"])
    writer.add_vision_feed_forward_length(config["intermediate_size"])
    writer.add_vision_head_count(config["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(config["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_projector_scale_factor(checkpoint.config["scale_factor"])
    writer.add_vision_projection_dim(checkpoint.config["text_config"]["hidden_size"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, config["num_hidden_layers"])
    for name, tensor in checkpoint.tensors():
        if is_vision_tensor(name):
            writer.add_tensor(gguf_name(names, name), tensor)
    return writer


def word_piece(text: str) -> str:
    """BERT marks the pieces that continue a word, and llama.cpp marks those that begin one."""
    return text.removeprefix("##") if text.startswith("##") else f"\N{LOWER ONE EIGHTH BLOCK}{text}"


def sentence_encoder(checkpoint: Checkpoint) -> gguf.GGUFWriter:
    """Converts a BERT whose embedding is the mean over its tokens."""
    config = checkpoint.config
    tokenizer = checkpoint.json("tokenizer.json")
    writer = gguf.GGUFWriter(None, "bert")
    writer.add_name(checkpoint.folder.name)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)

    token_ids = tokenizer["model"]["vocab"]
    texts = sorted(token_ids, key=token_ids.get)
    special = {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_token_list([text if text in special else word_piece(text) for text in texts])
    writer.add_token_types([gguf.TokenType.CONTROL if text in special else gguf.TokenType.NORMAL for text in texts])
    gguf.SpecialVocab(checkpoint.folder).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, tensor in checkpoint.tensors():
        if not name.startswith("pooler."):
            writer.add_tensor(gguf_name(names, name), tensor)
    return writer


def save(writer: gguf.GGUFWriter, path: Path) -> None:
    """Writes atomically, so that an interrupted run leaves nothing that looks like a model."""
    partial = path.with_suffix(".part")
    writer.write_header_to_file(partial)
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(path)


def convert(checkpoint: Checkpoint, output: Path, longest_edge: int | None) -> None:
    """A vision model also gets `.mmproj.gguf`, which scales pictures to `longest_edge`."""
    match checkpoint.config["model_type"]:
        case "llama":
            save(language_model(checkpoint, checkpoint.config), output)
        case "idefics3":
            save(projector(checkpoint, longest_edge), output.with_suffix(".mmproj.gguf"))
            save(language_model(checkpoint, checkpoint.config["text_config"]), output)
        case "bert":
            save(sentence_encoder(checkpoint), output)
        case "whisper":
            whisper_ggml.save(checkpoint, output)
        case other:
            raise UnsupportedModelError(f"it is a {other}, not a llama, an idefics3, a bert or a whisper")
