use std::collections::BTreeSet;
use std::path::Path;

use fluent_syntax::ast::{Entry, Expression, InlineExpression, Pattern, PatternElement};
use regex::Regex;

use super::*;

fn messages(code: &str) -> Messages {
    Messages::new(Some(&code.parse().unwrap()))
}

/// Returns each id of a language, with the variables and other messages that it uses.
fn ids(language: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut ids = BTreeMap::new();
    for (_, file, source) in sources().filter(|(code, ..)| code == language) {
        let parsed = fluent_syntax::parser::parse(source.as_str());
        for entry in parsed.unwrap_or_else(|(_, errors)| panic!("{language}/{file}.ftl: {errors:?}")).body {
            let Entry::Message(message) = entry else { continue };
            let (id, mut used) = (message.id.name, BTreeSet::new());
            assert!(id.starts_with(&format!("{file}-")), "{id} is in {language}/{file}.ftl");
            add_references(&message.value.expect("a message has a value"), &mut used);
            assert!(ids.insert(id.into(), used).is_none(), "{language} has {id} twice");
        }
    }
    ids
}

fn add_references(pattern: &Pattern<&str>, used: &mut BTreeSet<String>) {
    for element in &pattern.elements {
        let PatternElement::Placeable { expression } = element else { continue };
        let inline = match expression {
            Expression::Inline(inline) => inline,
            Expression::Select { selector, variants } => {
                variants.iter().for_each(|variant| add_references(&variant.value, used));
                selector
            }
        };
        used.extend(match inline {
            InlineExpression::VariableReference { id } => Some(format!("${}", id.name)),
            InlineExpression::MessageReference { id, .. } => Some(id.name.into()),
            _ => None,
        });
    }
}

fn rust_source(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| rust_source(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => std::fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

#[test]
fn every_language_has_every_id_with_the_same_variables() {
    let english = ids(ENGLISH);
    for code in Messages::all().map(|it| it.code) {
        assert_eq!(messages(code).code, code, "a folder is named by its language's code");
        let own = ids(code);
        let differing = english.keys().chain(own.keys()).filter(|id| english.get(*id) != own.get(*id));
        assert_eq!(BTreeSet::from_iter(differing), BTreeSet::new(), "these differ in {code}");
    }
}

#[test]
fn the_source_uses_just_the_ids_that_exist() {
    let english = ids(ENGLISH);
    let files = BTreeSet::from_iter(sources().map(|(_, file, _)| file));
    let id = Regex::new(&format!(r#""((?:{})(?:-[a-z]+)+)""#, Vec::from_iter(files).join("|"))).unwrap();
    let source = rust_source(&Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let mut used = BTreeSet::from_iter(id.captures_iter(&source).map(|found| found[1].to_owned()));
    used.extend(english.values().flatten().filter(|it| !it.starts_with('$')).cloned());
    let known = BTreeSet::from_iter(english.into_keys());
    assert_eq!(Vec::from_iter(used.difference(&known)), Vec::<&String>::new(), "these are missing");
    assert_eq!(Vec::from_iter(known.difference(&used)), Vec::<&String>::new(), "these are unused");
}

#[test]
fn each_translation_says_who_made_it() {
    for (code, file, source) in sources().filter(|(code, ..)| code != ENGLISH) {
        let heading = source.lines().next().unwrap_or_default().to_lowercase();
        assert!(heading.starts_with('#') && heading.contains("translated"), "{code}/{file}.ftl");
    }
}

#[test]
fn a_value_stays_text_and_a_number_is_written_as_the_language_does() {
    let seconds = |code, number: FluentValue<'_>| messages(code).with("sign-seconds", &[("number", number)]);
    assert_eq!(seconds("de-AT", 1.into()), "eine Sekunde");
    assert_eq!(seconds("de", 2.5.into()), "2,5 Sekunden");
    assert_eq!(seconds("fi", "{ $number }".into()), "{ $number } seconds");
}
