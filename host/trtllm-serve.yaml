# Settings for TensorRT-LLM's server, in place of `make host`'s chat server. NOT RUN: they are
# taken from its source and documentation, and have not been tried on a GPU.
#
#   trtllm-serve Qwen/Qwen3-VL-8B-Instruct --config host/trtllm-serve.yaml --host 0.0.0.0 --port 8000 \
#       --tool_parser qwen3 --reasoning_parser qwen3
#
# Without the parsers, tool calls and reasoning arrive as plain text. It checks no key.

# A full replay uses about half of this.
max_seq_len: 32768
# This allows the conversation, a task and an analysis at once, as Afterimage assumes of a host
# without slots.
max_batch_size: 4
enable_chunked_prefill: true
kv_cache_config:
  # Afterimage keeps the start of its prompts the same, so this cache hits.
  enable_block_reuse: true
  # Leaves room for Whisper and the embeddings.
  free_gpu_memory_fraction: 0.7
# Fills /metrics, where `afterimage doctor` sees whether a cancel drains.
enable_iter_perf_stats: true
