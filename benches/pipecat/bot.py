"""An ordinary Pipecat voice bot, which `make bench ONLY=voice` times beside the service.

It talks through ALSA's default device, and prints a line once it listens. Each line on its standard
input interrupts it, as a press of the button does, and the end of that input ends it.
"""

import argparse
import asyncio
import sys

from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADParams
from pipecat.frames.frames import InterruptionFrame, StartFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.local.audio import (
    LocalAudioTransport,
    LocalAudioTransportParams,
)
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

# This is as much speech as the service's VAD needs to detect an onset. Pipecat's default is 0.2.
ONSET_SECONDS = 0.08
# The default of 0.6 is for a smoothed volume, which takes 0.16 s of speech to reach it.
MIN_VOLUME = 0.0
API_KEY = "unused"


def turn_taking(end_of_turn: float) -> LLMUserAggregatorParams:
    """Transcribes at Pipecat's usual pause, so that this overlaps the rest of the silence."""
    vad = VADParams(start_secs=ONSET_SECONDS, min_volume=MIN_VOLUME)
    remaining_silence = end_of_turn - vad.stop_secs
    return LLMUserAggregatorParams(
        vad_analyzer=SileroVADAnalyzer(params=vad),
        user_turn_strategies=UserTurnStrategies(
            stop=[SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=remaining_silence)]
        ),
    )


def pipeline(url: str, end_of_turn: float) -> Pipeline:
    transport = LocalAudioTransport(
        LocalAudioTransportParams(audio_in_enabled=True, audio_out_enabled=True)
    )
    turns = LLMContextAggregatorPair(LLMContext(), user_params=turn_taking(end_of_turn))
    return Pipeline(
        [
            transport.input(),
            OpenAISTTService(base_url=url, api_key=API_KEY),
            turns.user(),
            OpenAILLMService(base_url=url, api_key=API_KEY),
            OpenAITTSService(base_url=url, api_key=API_KEY),
            transport.output(),
            turns.assistant(),
        ]
    )


async def interrupt_on_input(worker: PipelineWorker) -> None:
    while await asyncio.to_thread(sys.stdin.readline):
        await worker.queue_frame(InterruptionFrame())
    await worker.cancel()


async def run_bot(url: str, end_of_turn: float) -> None:
    worker = PipelineWorker(pipeline(url, end_of_turn))

    async def announce(_worker: PipelineWorker, _frame: StartFrame) -> None:
        print("listening", flush=True)

    worker.add_event_handler("on_pipeline_started", announce)
    runner = WorkerRunner()
    await runner.add_workers(worker)
    await asyncio.gather(runner.run(), interrupt_on_input(worker))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="of an OpenAI-style host for speech and chat")
    parser.add_argument("end_of_turn", type=float, help="seconds of silence")
    arguments = parser.parse_args()
    # By default it logs every step, which takes time.
    logger.remove()
    logger.add(sys.stderr, level="INFO")
    asyncio.run(run_bot(arguments.url, arguments.end_of_turn))


if __name__ == "__main__":
    main()
