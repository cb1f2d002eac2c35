//! Logs go to journald under systemd, and to standard error otherwise.

use std::fmt::{Debug, Write as _};
use std::io::{IsTerminal, Write as _};

use base::privacy::Redactor;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// `AFTERIMAGE_LOG` sets the level of our own logs only, because other crates' logs may quote headers.
pub fn init() {
    let level = std::env::var("AFTERIMAGE_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(LevelFilter::INFO);
    let filter = Targets::new().with_target("afterimage", level).with_default(LevelFilter::WARN);
    let output = match stderr_is_the_journal().then(tracing_journald::layer).and_then(Result::ok) {
        Some(journal) => journal.with_field_prefix(None).boxed(),
        None => {
            let plain = tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
            plain.with_ansi(std::io::stderr().is_terminal()).boxed()
        }
    };
    tracing_subscriber::registry().with(output).with(Redacting).with(filter).init();
}

/// Stops an entry that holds a secret, and writes it redacted to standard error, which under systemd leads to the
/// journal too. One layer cannot change what another records.
struct Redacting;

impl<S: Subscriber> Layer<S> for Redacting {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        let redacted = Redactor::text(&line);
        if redacted != line {
            let _ = writeln!(std::io::stderr(), "{}", redacted.replace(char::is_control, " "));
        }
        redacted == line
    }
}

/// Children inherit `JOURNAL_STREAM`, so it counts only if it names our own standard error.
fn stderr_is_the_journal() -> bool {
    let ours =
        nix::sys::stat::fstat(std::io::stderr()).map(|stat| format!("{}:{}", stat.st_dev, stat.st_ino));
    ours.is_ok_and(|ours| std::env::var("JOURNAL_STREAM").is_ok_and(|journal| journal == ours))
}
