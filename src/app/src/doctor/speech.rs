//! Checks speech synthesis and recognition: espeak-ng, the speech hosts and a hosted provider.

use std::time::{Duration, Instant};

use agents::foreground::try_hosted_provider;
use base::config::Config;
use devices::audio::SampleRate;
use devices::audio::convert::Resampler;
use protocol::Seconds;
use speech::{Stt, Tts};

use super::Check;

const TEST_TEXT: &str = "Hearing works.";
const MAX_TRANSCRIPTION_DELAY: Seconds = Seconds(Duration::from_secs(3));
const HOST_FIX: &str = "Start the server, and check `url`, `kind` and `model` in its section.";

pub async fn check(config: &Config) -> Vec<Check> {
    let espeak = match Tts::speak_with_espeak(TEST_TEXT).await {
        Ok(_) => Check::ok("espeak-ng", "it spoke a test sentence"),
        Err(error) => {
            Check::warning("espeak-ng", error, "Install espeak-ng, which speaks when no host does.")
        }
    };
    let stt = match check_hosted(config).await {
        Some(hosted) => hosted,
        None => check_stt(config).await.unwrap_or_else(|| {
            Check::warning(
                "stt",
                "no host is set up, so a press reads out what last changed on the screen",
                "Set `speech.stt.url` to a Whisper server.",
            )
        }),
    };
    [espeak].into_iter().chain(check_tts(config).await).chain([stt]).collect()
}

/// Returns `None` if the provider is the local one. Nothing of the screen or the microphone is sent.
pub async fn check_hosted(config: &Config) -> Option<Check> {
    Some(match try_hosted_provider(&config.voice.provider).await? {
        Ok(delay) => Check::ok(
            "voice",
            format!("the provider began to speak {} after a typed greeting", Seconds(delay)),
        ),
        Err(cause) => Check::failed(
            "voice",
            cause,
            "Check the settings `voice.url`, `voice.model` and `voice.api_key`.",
        ),
    })
}

pub async fn check_tts(config: &Config) -> Option<Check> {
    Some(
        match Tts::new(config.speech.tts.as_ref(), config.language.as_ref())
            .speak_with_host(TEST_TEXT)
            .await?
        {
            Ok(_) => Check::ok("tts", "the host spoke a test sentence"),
            Err(error) => Check::failed("tts", error, HOST_FIX),
        },
    )
}

pub async fn check_stt(config: &Config) -> Option<Check> {
    let stt = Stt::new(config.speech.stt.as_ref()?, config.language.as_ref());
    let sample =
        match Tts::new(config.speech.tts.as_ref(), config.language.as_ref()).speak_with_host(TEST_TEXT).await
        {
            Some(Ok(sample)) => sample,
            _ => Tts::speak_with_espeak(TEST_TEXT).await.unwrap_or_default(),
        };
    let audio = Resampler::new(SampleRate::OUTPUT, SampleRate::INPUT).push_i16(&sample);
    let began = Instant::now();
    Some(match stt.transcribe(audio).await {
        Ok(text) => evaluate_transcript(&text, !sample.is_empty(), Seconds(began.elapsed())),
        Err(error) => Check::failed("stt", error, HOST_FIX),
    })
}

fn evaluate_transcript(text: &str, had_audio: bool, delay: Seconds) -> Check {
    let heard = format!("the host heard '{TEST_TEXT}' as '{text}' in {delay}");
    match text {
        _ if !had_audio => Check::warning(
            "stt",
            "the host answers, but there is no voice to try it with",
            "Install espeak-ng.",
        ),
        "" => Check::warning(
            "stt",
            format!("the host heard nothing of '{TEST_TEXT}'"),
            "Check the settings `speech.stt.model` and `speech.stt.language`.",
        ),
        _ if delay > MAX_TRANSCRIPTION_DELAY => Check::warning(
            "stt",
            format!("{heard}, and each spoken question waits at least that long"),
            "Run Whisper on a GPU, or use a smaller model.",
        ),
        _ => Check::ok("stt", heard),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::CheckVerdict;

    #[test]
    fn a_host_passes_only_if_it_was_spoken_to_and_heard_something_soon() {
        let verdicts =
            [("Hearing works", true, 1), ("", true, 1), ("Thank you", false, 1), ("Hearing works", true, 4)]
                .map(|(text, had_audio, seconds)| {
                    evaluate_transcript(text, had_audio, Seconds(Duration::from_secs(seconds))).verdict
                });
        assert_eq!(
            verdicts,
            [CheckVerdict::Ok, CheckVerdict::Warning, CheckVerdict::Warning, CheckVerdict::Warning]
        );
    }
}
