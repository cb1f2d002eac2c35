//! Lets an older release start with a `settings.toml` that a newer release wrote.

use std::collections::BTreeSet;
use std::path::Path;

use super::load::Environment;
use super::{ConfigError, Flags, SETTINGS_FILE, SettingsError, text_file};
use crate::disk;

const COMMENT_PREFIX: &str = "# Not understood by this release: ";

/// Comments out each line that this release rejects, and returns the reasons.
pub fn comment_out_invalid(file: Option<&Path>, data_dir: &Path) -> Result<Vec<String>, SettingsError> {
    let environment = Environment::current();
    let path = data_dir.join(SETTINGS_FILE);
    let flags = Flags { data_dir: Some(data_dir.into()), ..Flags::default() };
    let text = text_file::read_optional(&path).map_err(SettingsError::Unusable)?;
    let mut invalid = BTreeSet::new();
    let mut reasons = Vec::new();
    // Each round comments out more lines, or is the last.
    loop {
        let draft = comment_out(&text, &invalid);
        let error = match environment.load(file, &flags, Some(&draft)) {
            Ok(_) if invalid.is_empty() => return Ok(reasons),
            Ok(_) => {
                let written = disk::write_private(&path, draft.as_bytes());
                return written.map(|_| reasons).map_err(|cause| SettingsError::Unwritable { path, cause });
            }
            Err(error) => error,
        };
        let before = invalid.len();
        if let ConfigError::Invalid(diagnostics) = &error {
            invalid.extend(
                diagnostics
                    .iter()
                    .filter_map(|it| it.line_in(&path))
                    .flat_map(|line| statement_lines(&text, line)),
            );
        }
        if invalid.len() == before {
            return Err(SettingsError::Unusable(error));
        }
        reasons.push(error.to_string());
    }
}

/// Returns the indexes of `line` and the lines that belong to it: a section's keys, or the rest of a list.
fn statement_lines(text: &str, line: usize) -> std::ops::Range<usize> {
    let lines: Vec<_> = text.lines().skip(line - 1).collect();
    let is_header = |line: &&str| line.trim_start().starts_with('[');
    let length = match lines.split_first() {
        Some((first, rest)) if is_header(first) => {
            1 + rest.iter().take_while(|line| !is_header(line)).count()
        }
        _ => {
            (1..=lines.len()).find(|&end| lines[..end].join("\n").parse::<toml::Table>().is_ok()).unwrap_or(1)
        }
    };
    line - 1..line - 1 + length
}

fn comment_out(text: &str, invalid: &BTreeSet<usize>) -> String {
    let prefix =
        |index, line: &str| if invalid.contains(&index) && !line.is_empty() { COMMENT_PREFIX } else { "" };
    text.lines().enumerate().map(|(index, line)| format!("{}{line}\n", prefix(index, line))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_invalid_lines_are_commented_out() {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config.toml");
        let settings = folder.path().join(SETTINGS_FILE);
        let marked = "[replay]\nseconds = 90\n!shades = [\n!  'grey',\n!]\nprogressive = false\n\n\
            ![later.feature]\n!url = 'x'\n\n[control]\n!mode = 'telepathy'\nlayout = 'de'\n";
        std::fs::write(&config, "").unwrap();
        std::fs::write(&settings, marked.replace('!', "")).unwrap();

        let reasons = comment_out_invalid(Some(&config), folder.path()).unwrap();
        assert!(reasons.concat().contains("shades"), "{reasons:?}");
        assert_eq!(std::fs::read_to_string(&settings).unwrap(), marked.replace('!', COMMENT_PREFIX));
        assert!(comment_out_invalid(Some(&config), folder.path()).unwrap().is_empty());

        std::fs::write(&config, "nonsense = 1").unwrap();
        assert!(
            comment_out_invalid(Some(&config), folder.path()).is_err(),
            "the owner's own file is not ours"
        );
    }
}
