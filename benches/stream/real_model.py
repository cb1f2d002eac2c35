"""Measures the first word and the cache on a real llama-server, and what a real model makes of its first request."""

import os
import re
import statistics
import sys
import time
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from random import Random

from .hosts import SLOW_TIMEOUT, Json, Llama, ScriptedHost, is_warming, llama, model_keys, say
from .messages import SCENES
from .recorder import FPS, Message
from .recordings import Recordings
from .report import table
from .service import Service, playing
from .tokens import BASELINE_TOKENS

TURNS = 20
# These come between the questions about messages.
SMALL_TALK = (
    "what does that mean?",
    "thanks",
    "what is on my screen now?",
    "what should I do about it?",
    "Was stand da gerade?",
    "say that again",
    "is anything still open?",
)
QUESTIONS = 10
MODEL = "smollm2-1.7b"
CODE = re.compile(r"\w*\d{3}\w*")


@dataclass
class Call:
    is_warming: bool
    first_token_at: float
    cached: int
    uncached: int


def cached_share(calls: list[Call]) -> str:
    return f"{sum(it.cached for it in calls) / sum(it.cached + it.uncached for it in calls):.1%}"


def baseline_seconds(server: Llama, seed: int) -> float:
    """Times as many tokens as eight frames make. A model that sees would also have to encode them."""
    prompt = Random(seed).choices(range(100, 40_000), k=BASELINE_TOKENS)
    began = time.monotonic()
    server.call("/completion", {"prompt": prompt, "n_predict": 1})
    return time.monotonic() - began


def measure_cache(binary: Path, recordings: Recordings) -> None:
    """The server reads every prompt and gives its first token. So small a model cannot answer, so the script does."""
    recording = recordings.get(SCENES[0])
    answers = {it.question: f'It said "{it.text}".' for it in recording.truth.messages}
    turns = [it for it in chain(*zip_longest(answers, SMALL_TALK)) if it][:TURNS]
    calls: list[Call] = []
    answer = "Hello."

    def forward(request: Json) -> Json:
        timings = server.call("/v1/chat/completions", request | {"stream": False, "max_tokens": 1})["timings"]
        calls.append(Call(is_warming(request), time.monotonic(), timings["cache_n"], timings["prompt_n"]))
        return say(answer)

    waits = []
    with llama() as server, ScriptedHost(forward) as host:
        with playing(binary, recording, *model_keys(host.address)) as service:
            service.wait_for_frames(recording.truth.frames + FPS // 2)
            service.text(1)  # This returns when all has been read.
            service.ask("Hello", SLOW_TIMEOUT)
            for question in turns:
                answer, began = answers.get(question, "I see nothing more about that."), time.monotonic()
                service.ask(question, SLOW_TIMEOUT)
                waits += [calls[-1].first_token_at - began] * (question in answers)
                host.wait_for_warming()
                while len(calls) < len(host.requests) and time.monotonic() < began + SLOW_TIMEOUT:
                    time.sleep(0.05)
        print(f"{cached_share(calls[1:])} was cached. The baseline takes some minutes.", file=sys.stderr)
        ours, baseline = statistics.median(waits), baseline_seconds(server, recordings.seed)

    calls = calls[1:]
    print("\n## The first word, and the cache")
    row = {
        "Server": "llama-server",
        "First word": f"{ours:.2f} s",
        "After eight frames": f"{baseline:.1f} s",
        "Times sooner": f"{baseline / ours:.0f}",
        "Turns": len(turns),
        "Cached, in questions": cached_share([it for it in calls if not it.is_warming]),
        "With the warmings": cached_share(calls),
    }
    table([row, {"Server": "Aim", "Times sooner": 10, "With the warmings": "90%", "Cached, in questions": "90%"}])


def answer_or_failure(service: Service, question: str) -> str:
    """A small model may call tools until its steps run out, or never stop writing."""
    try:
        return service.ask(question, SLOW_TIMEOUT)
    except RuntimeError:
        return "(The turn failed.)"


def measure_answers(binary: Path, recordings: Recordings) -> None:
    """Takes the messages that have a code from each recording in turn, and asks each its question."""

    def coded(name: str) -> list[tuple[str, Message]]:
        return [(name, it) for it in recordings.get(name).truth.messages if CODE.search(it.text)]

    chosen = [it for it in chain(*zip_longest(*map(coded, SCENES))) if it][:QUESTIONS]
    rows: list[dict[str, object]] = []
    # Ollama's build uses the processor's vector instructions, and the kit's llama-server does not.
    keys = (
        *model_keys(os.environ["AFTERIMAGE_TEST_OLLAMA_URL"]),
        f"model.name = '{MODEL}'",
        "model.context_tokens = 8192",
    )
    for name in dict(chosen):
        recording = recordings.get(name)
        with playing(binary, recording, *keys) as service:
            service.wait_for_frames(recording.truth.frames + FPS // 2)
            service.text(1)
            for message in (message for scene, message in chosen if scene == name):
                answer, code = answer_or_failure(service, message.question), CODE.findall(message.text)[0]
                cells = {"Code": code, "Right": int(code in answer), "Answer": " ".join(answer.split())}
                rows.append({"Question": message.question, **cells})
                print(rows[-1], file=sys.stderr)  # Each takes long enough to be worth seeing at once.
    print(f"\n## What {MODEL} answers")
    table([*rows, {"Question": "All", "Right": sum(it["Right"] == 1 for it in rows)}, {"Question": "Aim", "Right": 8}])
