//! Tries a hosted provider for the doctor, in a session of its own that has no tools and no history.

use std::time::Duration;

use base::config::{HostedConfig, ProviderConfig};
use protocol::{RequestId, Seconds};
use tokio::time::{Instant, timeout};

use super::socket::Socket;
use super::{Handshake, Outgoing, SessionError, StepDelta, describe_failure, gemini, learn_key, openai};
use crate::foreground::history::History;
use crate::foreground::prompt;
use crate::foreground::provider::{ProviderEvent, StepId, StepOutput};

const GREETING: &str = "Say hello.";
const TIMEOUT: Duration = Duration::from_secs(20);

/// Returns the time from a typed greeting to the reply's first sound, or `None` if the provider is not hosted.
pub async fn try_hosted_provider(provider: &ProviderConfig) -> Option<Result<Duration, String>> {
    let (config, handshake): (&HostedConfig, fn(&_, &_, &_, _) -> _) = match provider {
        ProviderConfig::Local => return None,
        ProviderConfig::OpenAi(config) => (config, openai::handshake),
        ProviderConfig::Gemini(config) => (config, gemini::handshake),
    };
    learn_key(config);
    let outcome =
        timeout(TIMEOUT, greet(handshake(config, prompt::SYSTEM, &[][..], History::default()))).await;
    let outcome = outcome.unwrap_or_else(|_| {
        Err(SessionError::ResponseFailed(format!("no sound came within {}", Seconds(TIMEOUT))))
    });
    Some(outcome.map_err(|error| describe_failure(config, &error)))
}

async fn greet(
    Handshake { url, credentials, setup, mut protocol }: Handshake,
) -> Result<Duration, SessionError> {
    let mut socket = Socket::connect(&url, credentials).await?;
    let mut out = Outgoing { frames: vec![setup], events: Vec::new() };
    let mut asked = Instant::now();
    loop {
        socket.send(out.frames.drain(..)).await?;
        protocol.receive(&socket.receive().await?, &mut out)?;
        for event in std::mem::take(&mut out.events) {
            match event {
                ProviderEvent::Ready => {
                    let question = Some(GREETING.into());
                    let request = RequestId::random();
                    protocol.step(
                        StepDelta {
                            step_id: StepId(1),
                            request,
                            is_aloud: true,
                            question,
                            items: Vec::new(),
                        },
                        &mut out,
                    );
                    asked = Instant::now();
                }
                ProviderEvent::Step(_, StepOutput::Audio(_)) => return Ok(asked.elapsed()),
                ProviderEvent::Step(_, StepOutput::Replied(_) | StepOutput::Failed(_)) => {
                    return Err(SessionError::ResponseFailed("its reply had no sound".into()));
                }
                _ => {}
            }
        }
    }
}
