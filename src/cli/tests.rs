//! Checks the whole grammar for what a new user would stumble over.

use std::any::TypeId;

use clap::{Arg, Command, CommandFactory};

use super::arguments::Arguments;

/// These words name parts of the program's insides.
const INTERNAL_TERMS: [&str; 12] = [
    "agent",
    "chunk",
    "cure",
    "epoch",
    "evidence",
    "grounding",
    "reel",
    "ring",
    "rung",
    "snapshot",
    "turns",
    "verdict",
];

/// Returns each command that the help lists, at any depth.
fn commands(command: &Command) -> Vec<&Command> {
    let below = command.get_subcommands().filter(|it| !it.is_hide_set()).flat_map(commands);
    below.chain([command]).collect()
}

#[test]
fn everything_has_help_in_the_users_words() {
    for command in commands(&Arguments::command()) {
        let arguments = command.get_arguments().map(|it| (it.get_id().as_str(), it.get_help()));
        for (name, help) in arguments.chain([("itself", command.get_about())]) {
            let help = help.map(|it| it.to_string().to_lowercase()).unwrap_or_default();
            let mut words = help.split(|it: char| !it.is_alphabetic());
            let is_internal =
                |word: &str| INTERNAL_TERMS.iter().any(|it| [word, word.trim_end_matches('s')].contains(it));
            assert!(help.starts_with(char::is_alphabetic), "{command}, {name}: {help:?}");
            assert!(!words.any(is_internal), "{command}, {name}: {help:?}");
        }
    }
}

#[test]
fn every_duration_takes_units() {
    let root = Arguments::command();
    let is_duration = |argument: &&Arg| argument.get_value_parser().type_id() == TypeId::of::<f64>();
    let durations =
        Vec::from_iter(commands(&root).into_iter().flat_map(Command::get_arguments).filter(is_duration));
    assert!(durations.len() >= 20, "{}", durations.len());
    for argument in durations {
        let alone =
            Command::new("test").arg(Arg::new("time").value_parser(argument.get_value_parser().clone()));
        for (typed, seconds) in [("90", 90.0), ("90s", 90.0), ("2m", 120.0), ("1h", 3600.0)] {
            let parsed = alone.clone().try_get_matches_from(["test", typed]);
            assert_eq!(
                parsed.ok().and_then(|it| it.get_one("time").copied()),
                Some(seconds),
                "{}",
                argument.get_id()
            );
        }
    }
}
