//! Finds how large a host's context really is. Some state none, and some drop what does not fit without a word.

use models::ModelError;
use models::host_check::{HostChecker, LongPrompt};
use protocol::Seconds;
use tokio::time::timeout;

use super::Check;
use super::rehearsal::{LONG_PROMPT_TIMEOUT, SPEED_FIX, random_code};

/// A smaller context holds a question and two or three images, but not a full replay.
pub const MIN_CONTEXT_TOKENS: u32 = 16_384;
pub const CONTEXT_FIX: &str = "Give it a context of 16384 or more (llama-server: --ctx-size; vLLM: --max-model-len; \
                               Ollama: `context_tokens` in this host's section).";
/// Every tokeniser takes one token for each of these.
const FILLER: [&str; 8] = [" the", " sun", " was", " up", " and", " we", " went", " out"];

/// Sends a little more than the box needs, or than the host claims if that is less. An honest host whose
/// context is smaller refuses that at once, and mostly names the size.
pub async fn check(part: String, checker: &HostChecker) -> Result<Check, ModelError> {
    let stated = checker.status().context_tokens;
    let tokens = stated.unwrap_or(MIN_CONTEXT_TOKENS).min(MIN_CONTEXT_TOKENS) / 16 * 17;
    let code = random_code();
    let filler = String::from_iter(FILLER.into_iter().cycle().take(tokens as usize));
    let message = format!("The ticket is {code}.{filler}\nWhich number did the ticket have?");
    let Ok(outcome) = timeout(LONG_PROMPT_TIMEOUT, checker.try_long_prompt(message)).await else {
        let finding = format!(
            "it did not read {tokens} tokens within {}, so its context was not tried",
            Seconds(LONG_PROMPT_TIMEOUT)
        );
        return Ok(Check::warning(part, finding, SPEED_FIX));
    };
    Ok(evaluate(part, outcome?, tokens, stated, &code))
}

fn evaluate(part: String, outcome: LongPrompt, sent: u32, stated: Option<u32>, code: &str) -> Check {
    let trial = match outcome {
        LongPrompt::Accepted(trial) => trial,
        LongPrompt::Refused { context_tokens } => {
            return match context_tokens.or(stated.filter(|&tokens| tokens < sent)) {
                Some(tokens) if tokens >= MIN_CONTEXT_TOKENS => {
                    Check::ok(part, format!("it has {tokens} tokens, and refuses a longer prompt"))
                }
                Some(tokens) => Check::warning(
                    part,
                    format!("it has {tokens} tokens, so some pictures will be left out"),
                    CONTEXT_FIX,
                ),
                None => Check::warning(
                    part,
                    format!("it refused a prompt of {sent} tokens, and named no size"),
                    CONTEXT_FIX,
                ),
            };
        }
    };
    let fix = format!("{CONTEXT_FIX} Or set `context_tokens` to the size that it has.");
    match trial.prompt_tokens {
        _ if trial.reply.text.contains(code) => {
            Check::ok(part, format!("it recalled the start of a prompt of {sent} tokens"))
        }
        Some(read) if read >= u64::from(sent) => {
            Check::ok(part, format!("it read all of a prompt of {read} tokens"))
        }
        Some(read) => Check::warning(
            part,
            format!("it read only {read} of a prompt's {sent} tokens, and gave no error"),
            fix,
        ),
        None => Check::warning(
            part,
            format!("it did not recall the start of a prompt of {sent} tokens, and may have dropped it"),
            fix,
        ),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use models::Reply;
    use models::host_check::Trial;

    use super::*;
    use crate::doctor::CheckVerdict;

    #[test]
    fn a_context_passes_only_on_evidence() {
        let accepted = |text: &str, prompt_tokens| {
            let reply = Reply { text: text.into(), calls: Vec::new() };
            LongPrompt::Accepted(Trial {
                reply,
                first_output: Duration::ZERO,
                prompt_tokens,
                cached_tokens: None,
            })
        };
        let refused = |context_tokens| LongPrompt::Refused { context_tokens };
        for (outcome, stated, verdict, words) in [
            (accepted("4711", None), None, CheckVerdict::Ok, "recalled"),
            (accepted("No idea.", Some(17_440)), None, CheckVerdict::Ok, "all of"),
            (accepted("No idea.", Some(4096)), Some(32_768), CheckVerdict::Warning, "only 4096"),
            (accepted("No idea.", None), Some(32_768), CheckVerdict::Warning, "dropped"),
            (refused(None), Some(16_384), CheckVerdict::Ok, "16384"),
            (refused(Some(8192)), Some(32_768), CheckVerdict::Warning, "8192"),
            (refused(None), Some(32_768), CheckVerdict::Warning, "no size"),
        ] {
            let check = evaluate("context".into(), outcome, 17_408, stated, "4711");
            assert!(check.verdict == verdict && check.finding.contains(words), "{check:?}");
        }
    }
}
