//! The architecture, enforced: a crate uses only its own group and those below it, no modules import
//! each other, and `unsafe` stays in the files that are listed here.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the bottom up, as in docs/architecture.md. Cargo itself refuses a circle of crates.
const GROUPS: &[&[&str]] = &[
    &["protocol", "picture", "base"],
    &["devices", "ocr", "models", "speech", "capture"],
    &["screen", "library"],
    &["agents"],
    &["app"],
    &["api", "companion"],
];

/// These call drivers and C libraries.
const UNSAFE_PATHS: &[&str] = &[
    "base/src/heap.rs",
    "base/src/store/sqlite_vec.rs",
    "devices/src",
    "ocr/src/tesseract/library.rs",
    "companion/src/device",
];

#[test]
fn each_crate_uses_only_its_own_group_and_those_below_it() {
    let group = |name: &str| GROUPS.iter().position(|group| group.contains(&name));
    let names = crate_names();
    assert_eq!(names, GROUPS.concat().into_iter().map(String::from).collect(), "each crate has a group");
    for name in names {
        let manifest: toml::Table = read(&src().join(&name).join("Cargo.toml")).parse().unwrap();
        for used in manifest["dependencies"].as_table().unwrap().keys() {
            assert!(group(used) <= group(&name), "`{name}` uses `{used}`, which is in a group above it");
        }
    }
}

#[test]
fn no_modules_of_a_crate_import_each_other() {
    let roots = crate_names().into_iter().map(|name| src().join(name).join("src"));
    let mut found = Vec::new();
    for root in roots.chain([src().join("cli")]) {
        // The command line is a module of the root package, and the others are crates.
        let prefix = if root.ends_with("cli") { &["cli"][..] } else { &[] };
        let files = rust_files(&root).into_iter().map(|file| (module_path(&root, &file), read(&file)));
        let circles = import_circles(prefix, &files.collect::<Vec<_>>());
        found.extend(circles.iter().map(|circle| format!("{}: {}", root.display(), circle.join(", "))));
    }
    assert!(found.is_empty(), "these modules import each other:\n{}", found.join("\n"));
}

#[test]
fn only_the_listed_files_are_unsafe() {
    let is_unsafe = |file: &PathBuf| has_word(read(file).parse().unwrap(), "unsafe");
    let files: Vec<_> = rust_files(&src()).into_iter().filter(is_unsafe).collect();
    let is_listed = |file: &Path| UNSAFE_PATHS.iter().any(|path| file.starts_with(src().join(path)));
    assert!(files.iter().all(|file| is_listed(file)), "{files:#?}");
    for path in UNSAFE_PATHS {
        assert!(files.iter().any(|file| file.starts_with(src().join(path))), "{path} need not be listed");
    }
}

#[test]
fn every_way_to_import_closes_a_circle() {
    for (file, source) in [
        ("store", "use crate::api::Route;"),
        ("store", "use crate::api;"),
        ("store/read", "use crate::{clock::{A, B}, {picture, api::C}};"),
        ("store/read", "fn f() { println!(\"{}\", crate::api::NAME) }"),
        ("store", "use super::api::Tool;"),
        ("store/read", "use super::{Reader, super::api};"),
        ("store/read", "mod inner { use super::super::super::api; }"),
    ] {
        assert_eq!(circles_with_api(file, source), [["api", "store"]], "{source}");
    }
}

#[test]
fn what_only_looks_like_an_import_closes_none() {
    for (file, source) in [
        ("store", "use crate::{store::api, config::{api, Config}}; pub(crate) fn f() {}"),
        ("store/read", "use super::api; pub(super) fn f() {} mod inner { use super::super::api; }"),
        ("store", "/// [`crate::api`]\nconst S: &str = \"crate::api\"; // crate::api"),
        ("store", "mod tests { use crate::api; }"),
    ] {
        assert!(circles_with_api(file, source).is_empty(), "{source}");
    }
    assert!(!has_word("/// unsafe\nconst S: &str = \"unsafe\";".parse().unwrap(), "unsafe"));
    assert!(has_word("fn f() { unsafe { g() } }".parse().unwrap(), "unsafe"));
}

/// The circles in a crate whose `api` uses `store`, given one more file.
fn circles_with_api(file: &str, source: &str) -> Vec<Vec<String>> {
    let api = (vec!["api".into()], "use crate::store::Store;".into());
    import_circles(&[], &[api, (file.split('/').map(String::from).collect(), source.into())])
}

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).expect("a readable file")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).expect("a readable folder").map(|entry| entry.expect("a readable entry").path())
}

fn crate_names() -> BTreeSet<String> {
    let crates = entries(&src()).filter(|path| path.join("Cargo.toml").exists());
    crates.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let files = entries(folder).flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn module_path(root: &Path, file: &Path) -> Vec<String> {
    let path = file.strip_prefix(root).expect("a file of the crate").with_extension("");
    let names = path.iter().map(|name| name.to_string_lossy().into_owned());
    names.filter(|name| !["mod", "lib", "main"].contains(&name.as_str())).collect()
}

fn has_word(code: TokenStream, word: &str) -> bool {
    code.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_word(group.stream(), word),
        token => matches!(token, TokenTree::Ident(found) if found == word),
    })
}

/// Each set of sibling modules that import each other, at any depth. Tests may import anything.
fn import_circles(prefix: &[&str], files: &[(Vec<String>, String)]) -> Vec<Vec<String>> {
    let mut edges = BTreeMap::<String, BTreeSet<String>>::new();
    for (module, source) in files.iter().filter(|(module, _)| !module.contains(&"tests".into())) {
        let module: Vec<_> = prefix.iter().map(ToString::to_string).chain(module.iter().cloned()).collect();
        let mut paths = Vec::new();
        scan(source.parse().expect("valid Rust"), &module, &mut paths);
        for path in paths {
            let shared = module.iter().zip(&path).take_while(|(own, used)| own == used).count();
            if shared < module.len().min(path.len()) {
                edges.entry(module[..=shared].join("::")).or_default().insert(path[..=shared].join("::"));
            }
        }
    }
    let modules = Vec::from_iter(edges.keys());
    let index = |module| modules.binary_search(&module).ok().map(|at| at as u32);
    let pairs =
        edges.iter().flat_map(|(from, all)| all.iter().filter_map(move |to| index(from).zip(index(to))));
    let circles = tarjan_scc(&DiGraph::<(), ()>::from_edges(pairs)).into_iter().filter(|it| it.len() > 1);
    let names =
        circles.map(|circle| BTreeSet::from_iter(circle.iter().map(|it| modules[it.index()].clone())));
    names.map(Vec::from_iter).collect()
}

/// Collects each path in `module`'s code that starts with `crate` or `super`, made absolute.
fn scan(code: TokenStream, module: &[String], paths: &mut Vec<Vec<String>>) {
    let tokens: Vec<_> = code.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        match (&tokens[..at], token) {
            ([.., a, b], _) if is_punct(a, ':') && is_punct(b, ':') => {}
            (_, TokenTree::Ident(word)) if word == "crate" || word == "super" => {
                follow(&tokens[at..], module.to_vec(), paths);
            }
            ([.., TokenTree::Ident(word), TokenTree::Ident(name)], _) if word == "mod" && name == "tests" => {
            }
            ([.., TokenTree::Ident(word), name], TokenTree::Group(body)) if word == "mod" => {
                scan(body.stream(), &[module, &[name.to_string()]].concat(), paths);
            }
            (_, TokenTree::Group(group)) => scan(group.stream(), module, paths),
            _ => {}
        }
    }
}

fn follow(tokens: &[TokenTree], mut path: Vec<String>, paths: &mut Vec<Vec<String>>) {
    match tokens.first() {
        Some(TokenTree::Ident(word)) if word == "crate" => path.clear(),
        Some(TokenTree::Ident(word)) if word == "super" => drop(path.pop()),
        Some(TokenTree::Ident(word)) => path.push(word.to_string()),
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let tokens: Vec<_> = group.stream().into_iter().collect();
            return tokens.split(|it| is_punct(it, ',')).for_each(|item| follow(item, path.clone(), paths));
        }
        _ => {}
    }
    match tokens {
        [_, a, b, rest @ ..] if is_punct(a, ':') && is_punct(b, ':') => follow(rest, path, paths),
        _ => paths.push(path),
    }
}

fn is_punct(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}
