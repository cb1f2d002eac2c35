//! The `eyes_history` tool, which searches the timeline.

use std::sync::Arc;

use base::text::truncate_chars;
use base::time_phrase::{self, TimePurpose};
use schemars::JsonSchema;
use screen::timeline::Timeline;
use serde::Deserialize;

use super::{Access, Agent, BOTH_AGENTS, CacheKey, CallContext, Tool, ToolError, ToolReply};

const MAX_QUERY_CHARS: usize = 500;

pub struct SearchTimeline(pub Arc<Timeline>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HistoryArgs {
    /// Words that were on the screen. Leave it out to see what was there at some time.
    query: Option<String>,
    /// In English, such as "10 minutes ago", "yesterday afternoon" or "since 3pm".
    when: Option<String>,
}

impl Tool for SearchTimeline {
    const NAME: &'static str = "eyes_history";
    const DESCRIPTION: &'static str = "Search the text that was on the screen in the last days, by its words or by \
        time. Use it for what is more than a minute old.";
    const ACCESS: Access = Access::Reads;
    const AGENTS: &'static [Agent] = BOTH_AGENTS;
    const CACHE_KEY: CacheKey = CacheKey::AllExcept(&[]);
    type Arguments = HistoryArgs;

    fn is_offered(&self) -> bool {
        self.0.is_in_use()
    }

    async fn run(&self, args: HistoryArgs, context: CallContext) -> Result<ToolReply, ToolError> {
        let words = truncate_chars(&args.query.unwrap_or_default(), MAX_QUERY_CHARS);
        let when = args.when.filter(|when| !when.trim().is_empty());
        let span =
            when.map(|when| time_phrase::parse(&when, &jiff::ZonedDateTime::now(), TimePurpose::Search));
        let span = span.transpose().map_err(|error| ToolError::BadArguments(format!("when: {error}")))?;
        Ok(ToolReply::Staged(self.0.stages(&words, span, context.delivery).await?))
    }
}
