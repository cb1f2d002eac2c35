//! Decides which settings go into a backup, and which come back from one.
//!
//! Whatever opens the box goes neither way. A key that limits what the box captures, keeps, sends or does
//! comes back only if it is at least as strict as it is now.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value as Json, json};
use toml_edit::{DocumentMut, Item};

use super::edit::Edit;
use super::load::LoadedConfig;
use super::privacy::MAX_PHRASES;
use super::{Config, ControlMode, SETTINGS_FILE, ScreenSource, Settings, SettingsError, text_file};

/// These sections hold the box's own address and tokens.
const ACCESS_SECTIONS: [&str; 2] = ["http", "companion"];

/// The value of each privacy key.
pub type PrivacyChoices = BTreeMap<String, Json>;

pub struct RestoredSettings {
    /// The new content of `settings.toml`.
    pub text: String,
    /// The keys whose present value won over the backup's.
    pub kept: Vec<String>,
    pub choices: PrivacyChoices,
}

enum Rule {
    /// The value with the lower rank is the stricter.
    Rank(u64),
    /// The phrases of both lists apply.
    Union,
    /// Only the phrases that are in both lists apply.
    Intersection,
    /// The present value stays.
    Keep,
}

impl Settings {
    /// Returns `settings.toml` for a backup.
    pub fn export(&self) -> Result<String, SettingsError> {
        let mut document = self.document()?;
        document.retain(|name, _| !ACCESS_SECTIONS.contains(&name));
        // A token that has been commented out may still be in the token file, or be put back.
        let is_commented_token = |line: &str| {
            let key = line.split_once('=').map_or("", |(key, _)| key.trim());
            key.starts_with('#') && key.ends_with("token")
        };
        Ok(document.to_string().split_inclusive('\n').filter(|line| !is_commented_token(line)).collect())
    }

    /// Merges a backup's `settings.toml` with the present one, and writes nothing. For an undo, `undone` has
    /// the choices that the restore left: those that nobody has changed since go back to what they were.
    pub fn merge(&self, backup: &[u8], undone: &PrivacyChoices) -> Result<RestoredSettings, SettingsError> {
        let text = text_file::decode(Path::new(SETTINGS_FILE), backup).ok();
        let mut merged: DocumentMut = text
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| SettingsError::Invalid(format!("{SETTINGS_FILE} is not valid TOML")))?;
        let mut present = self.document()?;
        for name in ACCESS_SECTIONS {
            merged.remove(name);
            merged.extend(present.remove(name).map(|section| (name, section)));
        }

        let restored = privacy_keys(&self.load_draft(&merged.to_string())?);
        let latest = self.latest();
        let (mut edits, mut kept) = (Vec::new(), Vec::new());
        for (key, (rule, value)) in privacy_keys(&latest) {
            let Some((restored_rule, restored_value)) = restored.get(&key) else { continue };
            let stricter = match (rule, restored_rule) {
                _ if undone.get(&key) == Some(&value) || is_unchosen_limit(&key, &latest) => continue,
                (Rule::Rank(present), Rule::Rank(restored)) if *restored <= present => continue,
                (Rule::Union, _) => union(restored_value, &value),
                (Rule::Intersection, _) => intersection(restored_value, &value),
                _ => value,
            };
            if stricter != *restored_value {
                Edit::flatten(&key, stricter, &mut edits)?;
                kept.push(key);
            }
        }
        edits.into_iter().for_each(|edit| edit.apply(&mut merged));
        if kept.iter().any(|key| key == "voice.provider") {
            use_vision_host_for_chat(&mut merged);
        }

        let text = merged.to_string();
        let choices =
            privacy_keys(&self.load_draft(&text)?).into_iter().map(|(key, (_, value))| (key, value));
        Ok(RestoredSettings { text, kept, choices: choices.collect() })
    }
}

fn privacy_keys(LoadedConfig { config, keys }: &LoadedConfig) -> BTreeMap<String, (Rule, Json)> {
    let Config { audio, control, eyes, privacy, recording, replay, screens, timeline, voice, .. } = config;
    let best_off = |is_on: bool| (Rule::Rank(is_on.into()), json!(is_on));
    let best_on = |is_on: bool| (Rule::Rank((!is_on).into()), json!(is_on));
    let best_low = |number: u64| (Rule::Rank(number), json!(number));
    let best_none = |name: Option<&str>| (Rule::Rank(name.is_some().into()), json!(name.unwrap_or("none")));
    let mode = match control.mode {
        ControlMode::Off => (Rule::Rank(0), json!("off")),
        ControlMode::Confirm => (Rule::Rank(1), json!("confirm")),
        ControlMode::Auto => (Rule::Rank(2), json!("auto")),
    };
    let ranked = [
        ("audio.capture", best_none(audio.capture.as_deref())),
        ("control.mode", mode),
        ("control.pointer_check", best_on(control.pointer_check)),
        ("eyes.enabled", best_off(eyes.enabled)),
        ("eyes.grounding", best_off(eyes.grounding)),
        ("eyes.history", best_off(eyes.history)),
        ("privacy.allow", (Rule::Intersection, json!(privacy.allow))),
        ("privacy.builtin_deny", best_on(privacy.builtin_deny)),
        ("privacy.deny", (Rule::Union, json!(privacy.deny))),
        ("privacy.strict", best_on(privacy.strict)),
        ("recording.audio", best_none(recording.audio.as_deref())),
        ("recording.tasks", best_off(recording.tasks)),
        ("replay.seconds", best_low(replay.span.as_secs())),
        ("timeline.enabled", best_off(timeline.enabled)),
        ("timeline.retention_days", best_low(timeline.retention_days.into())),
        ("timeline.store_frames", best_off(timeline.store_frames)),
        ("voice.provider", (Rule::Rank(voice.provider.is_hosted().into()), json!(voice.provider.name()))),
    ];
    let sources = screens.iter().enumerate().map(|(at, screen)| {
        let source = (screen.source != ScreenSource::None).then(|| screen.source.to_string());
        (format!("screen.{at}.source"), best_none(source.as_deref()))
    });
    // Later entries replace earlier ones, so this leaves the keys of the section that have no rule above.
    let section = keys.iter().filter(|setting| setting.is_under("privacy"));
    let section = section.map(|setting| (setting.key.clone(), (Rule::Keep, setting.value.clone())));
    section.chain(ranked.map(|(key, rule)| (key.to_owned(), rule))).chain(sources).collect()
}

/// A default length that limits nothing stored yields, or a new box would delete most of a restored timeline.
fn is_unchosen_limit(key: &str, LoadedConfig { config, keys }: &LoadedConfig) -> bool {
    let limits_nothing_stored =
        key == "replay.seconds" || key == "timeline.retention_days" && !config.timeline.enabled;
    limits_nothing_stored && keys.iter().any(|setting| setting.key == key && !setting.is_set)
}

/// If the lists are too long together, the backup's phrases give way.
fn union(restored: &Json, present: &Json) -> Json {
    let [restored, present] = [restored, present].map(|list| list.as_array().cloned().unwrap_or_default());
    let mut room = MAX_PHRASES.saturating_sub(present.len());
    let mut fits = || room.checked_sub(1).map(|left| room = left).is_some();
    let added = present.iter().filter(|phrase| !restored.contains(phrase));
    restored.iter().filter(|phrase| present.contains(phrase) || fits()).chain(added).cloned().collect()
}

fn intersection(restored: &Json, present: &Json) -> Json {
    let is_present = |phrase: &&Json| present.as_array().is_some_and(|present| present.contains(phrase));
    restored.as_array().into_iter().flatten().filter(is_present).cloned().collect()
}

/// Only with a hosted provider may `[model.vision]` stand in for `[model]`.
fn use_vision_host_for_chat(document: &mut DocumentMut) {
    let Some(model) = document.get_mut("model").and_then(Item::as_table_like_mut) else { return };
    if let Some(Ok(vision)) = model.get("vision").cloned().map(Item::into_table)
        && !model.contains_key("url")
    {
        vision.into_iter().for_each(|(key, value)| drop(model.insert(&key, value)));
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::config::Flags;

    fn settings(text: &str) -> (Settings, TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config.toml");
        std::fs::write(&file, "").unwrap();
        std::fs::write(folder.path().join(SETTINGS_FILE), text).unwrap();
        let flags = Flags { data_dir: Some(folder.path().into()), ..Flags::default() };
        (Settings::load(Some(&file), flags).unwrap(), folder)
    }

    fn restore(backup: &str, onto: &str) -> RestoredSettings {
        settings(onto).0.merge(backup.as_bytes(), &PrivacyChoices::new()).unwrap()
    }

    #[test]
    fn the_stricter_value_wins_whichever_side_has_it() {
        let hosted = "voice = {provider = 'openai', api_key = 'k'}\nmodel.vision.url = 'gpu:1'";
        for (key, strict, loose) in [
            ("audio.capture", "audio.capture = 'none'", ""),
            ("control.mode", "control.mode = 'off'", ""),
            ("control.mode", "", "control.mode = 'auto'"),
            ("control.pointer_check", "", "control.pointer_check = false"),
            ("eyes.enabled", "eyes.enabled = false", "eyes = {history = false, grounding = false}"),
            ("eyes.grounding", "eyes.grounding = false", ""),
            ("eyes.history", "eyes.history = false", ""),
            ("recording.audio", "", "recording.audio = 'hw:1'"),
            ("recording.tasks", "", "recording.tasks = true"),
            ("replay.seconds", "replay.seconds = 10", ""),
            ("privacy.allow", "privacy.allow = ['Enpass']", "privacy.allow = ['Enpass', 'KeePass']"),
            ("privacy.builtin_deny", "", "privacy.deny = []"),
            ("privacy.strict", "privacy.strict = true", ""),
            ("screen.0.source", "screen.source = 'none'", ""),
            ("timeline.enabled", "", "timeline.enabled = true"),
            ("timeline.retention_days", "timeline.retention_days = 30", "timeline.retention_days = 90"),
            ("timeline.store_frames", "", "timeline.store_frames = true"),
            ("voice.provider", "", hosted),
        ] {
            let expected = restore(strict, strict).choices;
            let (loosening, tightening) = (restore(loose, strict), restore(strict, loose));
            assert_eq!((loosening.kept, &loosening.choices), (vec![key.to_owned()], &expected));
            assert_eq!((tightening.kept, &tightening.choices), (vec![], &expected), "{key}");
        }
    }

    #[test]
    fn both_deny_lists_apply_and_the_present_one_always_fits() {
        let deny = |phrases: &[String]| format!("privacy.deny = {phrases:?}");
        let both = restore(&deny(&["Old".into()]), &deny(&["New".into()]));
        assert_eq!(both.choices["privacy.deny"], json!(["Old", "New"]));
        let full = Vec::from_iter((0..MAX_PHRASES).map(|number| format!("Ward {number}")));
        assert_eq!(restore(&deny(&["Old".into()]), &deny(&full)).choices["privacy.deny"], json!(full));
    }

    #[test]
    fn a_default_retention_yields_only_while_the_timeline_is_off() {
        let days =
            |onto| restore("timeline.retention_days = 90", onto).choices["timeline.retention_days"].clone();
        assert_eq!([days(""), days("timeline.enabled = true")], [90, 7]);
    }

    #[test]
    fn an_undo_reverts_what_the_restore_tightened_but_no_later_choice() {
        let before = "timeline = {enabled = true, retention_days = 90}";
        let restored = restore("", before);
        let (since, _folder) = settings(&format!("{}\n[privacy]\nstrict = true", restored.text));
        let undone = since.merge(before.as_bytes(), &restored.choices).unwrap();
        assert_eq!(undone.kept, ["privacy.strict"]);
        assert_eq!(undone.choices["timeline.retention_days"], 90);
    }

    #[test]
    fn no_token_goes_into_a_backup_or_comes_out_of_one() {
        let secret = "f3a9c1d27b8e4650a1b2c3d4e5f60718";
        let text = format!(
            "# Mine\n# http.token = '{secret}a'\n[tasks]\nmax_steps = 9\n\
             [http]\ntoken = '{secret}b'\nread_only_token = '{secret}c'\n[companion]\ntoken = '{secret}d'\n"
        );
        let exported = settings(&text).0.export().unwrap();
        assert_eq!(exported, "# Mine\n[tasks]\nmax_steps = 9\n");
        assert!(!restore(&text, "").text.contains("\ntoken"));
        assert!(restore(&exported, &text).text.contains(&format!("{secret}d")));
    }
}
