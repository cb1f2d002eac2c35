//! The voices and ears: espeak-ng, the speech hosts, and a hosted provider.

use super::Check;
use crate::config::{Config, Provider};
use crate::device::audio::Rate;
use crate::device::audio::convert::Resampler;
use crate::speech::{Stt, Tts};

const TEST_WORDS: &str = "Hearing works.";
const HOST_CURE: &str = "Start the server, and check `url`, `kind` and `model` in its section.";

pub async fn check(config: &Config) -> Vec<Check> {
    let tts = Tts::new(config.speech.tts.as_ref());
    let (own, hosted) = tokio::join!(Tts::by_espeak(TEST_WORDS), tts.by_host(TEST_WORDS));
    let mut checks = vec![match &own {
        Ok(_) => Check::ok("espeak-ng", "it spoke a test sentence"),
        Err(error) => {
            Check::warning("espeak-ng", error, "Install espeak-ng, which speaks when no host does.")
        }
    }];
    checks.extend(hosted.as_ref().map(|spoken| match spoken {
        Ok(_) => Check::ok("tts", "the host spoke a test sentence"),
        Err(error) => Check::failed("tts", error, HOST_CURE),
    }));
    let sample = hosted.and_then(Result::ok).or(own.ok()).unwrap_or_default();
    checks.push(match (&config.voice.provider, &config.speech.stt) {
        (Provider::OpenAi(hosted) | Provider::Gemini(hosted), _) => {
            let finding = format!("speech goes to {}, which was not tried", hosted.url);
            Check::warning("voice", finding, "Try it with `afterimage ask hello`.")
        }
        (Provider::Local, Some(host)) => {
            match Stt::new(host).transcribe(Resampler::new(Rate::VOICE, Rate::SPEECH).push_i16(&sample)).await
            {
                Ok(text) => Check::ok("stt", format!("the host heard '{TEST_WORDS}' as '{text}'")),
                Err(error) => Check::failed("stt", error, HOST_CURE),
            }
        }
        (Provider::Local, None) => Check::warning(
            "stt",
            "no host is set up, so a press reads out what last changed on the screen",
            "Set `url` in [speech.stt] to a Whisper server.",
        ),
    });
    checks
}
