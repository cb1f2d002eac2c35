use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::*;

struct Opened {
    root: TempDir,
    settings: Settings,
}

impl Rig {
    fn open(self, flags: Flags) -> Opened {
        Opened { root: self.root, settings: Settings::load_in(self.environment, None, flags).unwrap() }
    }
}

impl Opened {
    async fn change(&self, changes: Value) -> Result<Config, SettingsError> {
        self.settings.change(changes.as_object().unwrap().clone()).await
    }

    fn file(&self) -> PathBuf {
        self.root.path().join("data/settings.toml")
    }

    fn text(&self) -> String {
        fs::read_to_string(self.file()).unwrap()
    }

    fn shown(&self, key: &str) -> Value {
        json!(self.settings.all().iter().find(|setting| setting.key == key).unwrap())
    }
}

#[tokio::test]
async fn a_change_keeps_the_owners_comments_and_is_private() {
    let rig = Rig::new("").settings("\u{feff}# Mine.\r\n[replay]\r\nseconds = 30 # Enough.\r\n");
    let opened = rig.open(Flags::default());
    let config = opened.change(json!({"replay.seconds": 90, "model": {"url": "box:1"}})).await.unwrap();
    assert_eq!((config.replay.span.as_secs(), config.model.is_some()), (90, true));
    assert_eq!(opened.text(), "# Mine.\n[replay]\nseconds = 90 # Enough.\n\n[model]\nurl = \"box:1\"\n");
    assert_eq!(opened.file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(Vec::from_iter(opened.settings.awaiting_restart()), ["model.url", "replay.seconds"]);

    assert!(opened.change(json!({"replay.seconds": 30, "model.url": null})).await.unwrap().model.is_none());
    assert!(opened.settings.awaiting_restart().is_empty() && !opened.text().contains("model"));
}

#[tokio::test]
async fn every_way_of_writing_a_section_can_be_changed() {
    for written in [
        "[screen]\nname = 'a'\n[model.vision]\nurl = 'v'\n[model]\nurl = 'm'",
        "screen.name = 'a'\nmodel.url = 'm'\nmodel.vision.url = 'v'",
        "screen = [{name = 'a'}]\nmodel = {url = 'm', vision = {url = 'v'}}",
    ] {
        let opened = Rig::new("").settings(written).open(Flags::default());
        let changes = json!({"screen.loop": true, "screen.2.name": "c", "model.vision.name": "eye"});
        let config = opened.change(changes).await.unwrap();
        let screens: Vec<_> = config.screens.iter().map(|it| (it.name.as_str(), it.looped)).collect();
        assert_eq!(screens, [("a", true), ("screen2", false), ("c", false)], "{written}");
        assert_eq!(config.model.unwrap().vision.unwrap().name.unwrap(), "eye", "{written}");

        let config = opened.change(json!({"screen.2": null, "model": null})).await.unwrap();
        assert_eq!((config.screens.len(), config.model.is_none()), (1, true), "{written}");
    }
}

#[tokio::test]
async fn a_bad_change_names_its_cause_and_writes_nothing() {
    let rig = Rig::new("").settings("replay.seconds = 30").variable("AFTERIMAGE_CONTROL__MODE", "off");
    let opened = rig.open(Flags { source: Some(ScreenSource::None), ..Flags::default() });
    for (changes, cause) in [
        (json!({"replay.seconds": 1, "voice.chimes": false}), "`replay.seconds` must be a whole number"),
        (json!({"replay.secnods": 9}), "did you mean `seconds`?"),
        (json!({"replay.secnods": null}), "no key `replay.secnods`"),
        (json!({"replay.seconds.x": 9}), "`replay.seconds` must be"),
        (json!({"model.name": "m"}), "[model] needs `url`"),
        (json!({"data_dir": "/"}), "cannot be set from inside"),
        (json!({"a]\nb": 1}), "is not a key"),
        (json!({"screen.99999999.name": "a"}), "unknown key"),
        (json!({"audio.capture": [null]}), "must be text"),
        (json!({"audio.capture": "\u{fffd}"}), "not UTF-8"),
        (json!({"audio.capture": "x".repeat(300_000)}), "larger than 256 KiB"),
        (json!({"control.mode": "auto"}), "set by AFTERIMAGE_CONTROL__MODE"),
        (json!({"screen.source": "auto"}), "set by --source"),
    ] {
        let error = opened.change(changes).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains(", line "), "{cause}: {error}");
    }
    let refused = opened
        .settings
        .change_if([("replay.seconds", json!(9))], |_| {
            Err(crate::config::SettingsError::Invalid("no".into()))
        })
        .await;
    assert_eq!(refused.unwrap_err().to_string(), "no");
    assert_eq!(opened.text(), "replay.seconds = 30");
    assert_eq!(opened.settings.config().replay.span.as_secs(), 30);
}

#[tokio::test]
async fn concurrent_changes_are_all_kept() {
    let opened = Rig::new("").open(Flags::default());
    let keys = ["replay.seconds", "tasks.max_steps", "tools.parallel", "button.line", "light.line"];
    futures_util::future::try_join_all(keys.map(|key| opened.change(json!({key: 7})))).await.unwrap();
    assert_eq!(opened.text().matches("= 7").count(), keys.len());
}

#[tokio::test]
async fn a_subscribed_key_takes_effect_at_once() {
    let opened = Rig::new("").open(Flags::default());
    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&seen);
    opened.settings.subscribe(&["tasks"], move |config| noted.lock().push(config.tasks.max_steps));
    for changes in [json!({"tasks.max_steps": 3}), json!({"replay.seconds": 9}), json!({"tasks": null})] {
        opened.change(changes).await.unwrap();
    }
    assert_eq!(*seen.lock(), [3, 50]);
    assert_eq!(Vec::from_iter(opened.settings.awaiting_restart()), ["replay.seconds"]);
    assert_eq!(opened.shown("tasks.max_steps")["needs_restart"], false);
}

#[test]
fn keys_are_listed_with_their_origin_and_without_secrets() {
    let rig = Rig::new("[model]\nurl = 'box'\napi_key = 'hunter2'").settings("control.mode = 'auto'");
    let flags = Flags { token: Some(Secret::new("hunter2")), ..Flags::default() };
    let opened = rig.variable("AFTERIMAGE_REPLAY__SECONDS", "20").open(flags);
    assert!(!format!("{0:?}{1}", opened.settings.all(), json!(opened.settings.all())).contains("hunter2"));
    for (key, expected) in [
        ("model.api_key", json!({"kind": "secret", "is_set": true, "origin": "file"})),
        ("http.token", json!({"kind": "secret", "origin": "flag"})),
        (
            "control.mode",
            json!({"value": "auto", "origin": "settings", "choices": ["off", "confirm", "auto"]}),
        ),
        ("replay.seconds", json!({"value": 20, "overridden_by": "AFTERIMAGE_REPLAY__SECONDS", "min": 5.0})),
        ("screen.0.loop", json!({"kind": "flag", "value": null, "origin": "default", "default": "false"})),
    ] {
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&opened.shown(key)[field], value, "{key}: {field}");
        }
    }
}

#[test]
fn the_manual_explains_every_key() {
    for setting in Rig::new("").open(Flags::default()).settings.all() {
        let help = json!(setting)["help"].take();
        assert!(help.as_str().is_some_and(|help| !help.contains("](")), "{}: {help}", setting.key);
    }
}
