//! Generates the manual's tables of keys from the code that reads them. `UPDATE_EXPECT=1` rewrites them.

use expect_test::expect_file;

use super::*;

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/configuration.md");
/// The rest of this marker names the sections whose keys the table lists.
const TABLE_START: &str = "<!-- keys:";
const TABLE_END: &str = "<!-- end of keys -->";

#[test]
fn the_manuals_example_loads() {
    let manual = fs::read_to_string(MANUAL).unwrap();
    let example = manual.split("```toml").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    assert!(Rig::new(example).config().model.is_some());
}

#[test]
fn the_manuals_tables_are_those_of_the_code() {
    let settings = Rig::new("").environment.load(None, &Flags::default(), None).unwrap().keys;
    let old = fs::read_to_string(MANUAL).unwrap();
    let mut parts = old.split(TABLE_START);
    let mut new = parts.next().unwrap().to_owned();
    for part in parts {
        let (sections, rest) = part.split_once("-->").unwrap();
        let (_, prose) = rest.split_once(TABLE_END).unwrap();
        let table = table(&settings, &Vec::from_iter(sections.split(',').map(str::trim)));
        new += &format!("{TABLE_START}{sections}-->\n\n{table}\n{TABLE_END}{prose}");
    }
    expect_file![MANUAL].assert_eq(&new);
    for setting in &settings {
        assert!(new.contains(&cells(setting)), "no table has {}", setting.key);
    }
}

fn table(settings: &[Setting], sections: &[&str]) -> String {
    let mut table = String::from("| Key | Default | Meaning |\n|---|---|---|\n");
    for section in sections {
        for setting in settings {
            let key = setting.key.replace(".0.", ".");
            let (parent, name) = key.rsplit_once('.').unwrap_or(("", &key));
            if parent == *section {
                table +=
                    &format!("| `{}` {}\n", if sections.len() > 1 { &key } else { name }, cells(setting));
            }
        }
    }
    table
}

fn cells(setting: &Setting) -> String {
    let mut help = setting.help.clone().unwrap();
    if setting.kind == SettingKind::Choice {
        help += &format!(" The choices are `{}`.", setting.choices.join("`, `"));
    }
    format!("| {} | {help} |", setting.default.as_ref().unwrap())
}
