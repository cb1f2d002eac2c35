//! Checks speech synthesis and recognition: espeak-ng, the speech hosts and a hosted provider.

use std::time::{Duration, Instant};

use agents::foreground::try_hosted_provider;
use base::config::Config;
use base::messages::Messages;
use devices::audio::SampleRate;
use devices::audio::convert::Resampler;
use protocol::Seconds;
use speech::{Stt, Tts};

use super::Check;
use crate::language::LanguageData;

const MAX_TRANSCRIPTION_DELAY: Seconds = Seconds(Duration::from_secs(3));
const HOST_FIX: &str = "Start the server, and check `url`, `kind` and `model` in its section.";

pub async fn check(config: &Config) -> Vec<Check> {
    let espeak = match voice(config).speak_on_box(&test_text(config)).await {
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
    [espeak]
        .into_iter()
        .chain(check_language(config).await)
        .chain(check_tts(config).await)
        .chain([stt])
        .collect()
}

/// Returns `None` if no language is set.
async fn check_language(config: &Config) -> Option<Check> {
    let code = config.language.as_ref()?.code();
    Some(match LanguageData::find(config).await.status() {
        Some(fault) => Check::warning("language", fault.error, fault.cure),
        None if Messages::new(config.language.as_ref()).code() != code => Check::warning(
            "language",
            format!("there are no message files for '{code}', so the box's own words are in English"),
            "The manual's page on languages says how to add them.",
        ),
        None => Check::ok("language", format!("'{code}' has a voice, OCR and the box's own words")),
    })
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
    Some(match voice(config).speak_with_host(&test_text(config)).await? {
        Ok(_) => Check::ok("tts", "the host spoke a test sentence"),
        Err(error) => Check::failed("tts", error, HOST_FIX),
    })
}

pub async fn check_stt(config: &Config) -> Option<Check> {
    let stt = Stt::new(config.speech.stt.as_ref()?, config.language.as_ref());
    let said = test_text(config);
    let sample = voice(config).speak(&said).await.unwrap_or_default();
    let audio = Resampler::new(SampleRate::OUTPUT, SampleRate::INPUT).push_i16(&sample);
    let began = Instant::now();
    Some(match stt.transcribe(audio).await {
        Ok(text) => evaluate_transcript(&said, &text, !sample.is_empty(), Seconds(began.elapsed())),
        Err(error) => Check::failed("stt", error, HOST_FIX),
    })
}

fn voice(config: &Config) -> Tts {
    Tts::new(config.speech.tts.as_ref(), config.language.as_ref())
}

fn test_text(config: &Config) -> String {
    Messages::new(config.language.as_ref()).get("fault-none")
}

fn evaluate_transcript(said: &str, text: &str, had_audio: bool, delay: Seconds) -> Check {
    let heard = format!("the host heard '{said}' as '{text}' in {delay}");
    match text {
        _ if !had_audio => Check::warning(
            "stt",
            "the host answers, but there is no voice to try it with",
            "Install espeak-ng.",
        ),
        "" => Check::warning(
            "stt",
            format!("the host heard nothing of '{said}'"),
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
                    evaluate_transcript(
                        "Hearing works.",
                        text,
                        had_audio,
                        Seconds(Duration::from_secs(seconds)),
                    )
                    .verdict
                });
        assert_eq!(
            verdicts,
            [CheckVerdict::Ok, CheckVerdict::Warning, CheckVerdict::Warning, CheckVerdict::Warning]
        );
    }
}
