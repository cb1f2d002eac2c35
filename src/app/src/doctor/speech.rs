//! Checks speech synthesis and recognition: espeak-ng, the speech hosts and a hosted provider.

use base::config::{Config, ProviderConfig};
use devices::audio::SampleRate;
use devices::audio::convert::Resampler;
use speech::{Stt, Tts};

use super::Check;

const TEST_TEXT: &str = "Hearing works.";
const HOST_FIX: &str = "Start the server, and check `url`, `kind` and `model` in its section.";

pub async fn check(config: &Config) -> Vec<Check> {
    let espeak = match Tts::speak_with_espeak(TEST_TEXT).await {
        Ok(_) => Check::ok("espeak-ng", "it spoke a test sentence"),
        Err(error) => {
            Check::warning("espeak-ng", error, "Install espeak-ng, which speaks when no host does.")
        }
    };
    let stt = match &config.voice.provider {
        ProviderConfig::OpenAi(hosted) | ProviderConfig::Gemini(hosted) => {
            let finding = format!("speech goes to {}, which was not tried", hosted.url);
            Check::warning("voice", finding, "Try it with `afterimage ask hello`.")
        }
        ProviderConfig::Local => check_stt(config).await.unwrap_or_else(|| {
            Check::warning(
                "stt",
                "no host is set up, so a press reads out what last changed on the screen",
                "Set `url` in [speech.stt] to a Whisper server.",
            )
        }),
    };
    [espeak].into_iter().chain(check_tts(config).await).chain([stt]).collect()
}

pub async fn check_tts(config: &Config) -> Option<Check> {
    Some(match Tts::new(config.speech.tts.as_ref()).speak_with_host(TEST_TEXT).await? {
        Ok(_) => Check::ok("tts", "the host spoke a test sentence"),
        Err(error) => Check::failed("tts", error, HOST_FIX),
    })
}

pub async fn check_stt(config: &Config) -> Option<Check> {
    let stt = Stt::new(config.speech.stt.as_ref()?);
    let sample = match Tts::new(config.speech.tts.as_ref()).speak_with_host(TEST_TEXT).await {
        Some(Ok(sample)) => sample,
        _ => Tts::speak_with_espeak(TEST_TEXT).await.unwrap_or_default(),
    };
    let audio = Resampler::new(SampleRate::OUTPUT, SampleRate::INPUT).push_i16(&sample);
    Some(match stt.transcribe(audio).await {
        Ok(text) => evaluate_transcript(&text, !sample.is_empty()),
        Err(error) => Check::failed("stt", error, HOST_FIX),
    })
}

fn evaluate_transcript(text: &str, had_audio: bool) -> Check {
    match text {
        _ if !had_audio => Check::warning(
            "stt",
            "the host answers, but there is no voice to try it with",
            "Install espeak-ng.",
        ),
        "" => Check::warning(
            "stt",
            format!("the host heard nothing of '{TEST_TEXT}'"),
            "Check `model` and `language` in [speech.stt].",
        ),
        _ => Check::ok("stt", format!("the host heard '{TEST_TEXT}' as '{text}'")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::CheckVerdict;

    #[test]
    fn a_host_passes_only_if_it_was_spoken_to_and_heard_something() {
        let verdicts = [("Hearing works", true), ("", true), ("Thank you", false)]
            .map(|(text, had_audio)| evaluate_transcript(text, had_audio).verdict);
        assert_eq!(verdicts, [CheckVerdict::Ok, CheckVerdict::Warning, CheckVerdict::Warning]);
    }
}
