//! Maps the names that a file manager shows to real paths, without guessing.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::selection::is_regular;

/// Returns the regular files among the `shown` entries. If the folder lacks any of the names, it may be the
/// wrong folder, so nothing is returned.
pub fn resolve_files(folder: &Path, shown: &[String]) -> Option<Vec<PathBuf>> {
    let entries: Option<Vec<_>> = shown.iter().map(|name| find_entry(folder, name)).collect();
    Some(entries?.into_iter().filter(|path| is_regular(path)).collect())
}

/// Returns the local folder that a path or a URI names.
pub fn folder_at(location: &str) -> Option<PathBuf> {
    let path = match location.strip_prefix("file://") {
        Some(escaped) => PathBuf::from(OsStr::from_bytes(&percent_decode_str(escaped).collect::<Vec<_>>())),
        None => PathBuf::from(location),
    };
    (path.is_absolute() && path.is_dir()).then(|| path.components().collect())
}

/// Returns the folder at the end of a path bar. The first button is the root's, which has no name.
pub fn folder_from_buttons(buttons: &[String]) -> Option<PathBuf> {
    let [root, names @ ..] = buttons else { return None };
    let folder = names.iter().try_fold(PathBuf::from("/"), |folder, name| find_entry(&folder, name))?;
    (root.is_empty() && !names.is_empty() && folder.is_dir()).then_some(folder)
}

/// Returns whether the title names the folder. A location bar may hold a path that was only typed.
pub fn matches_title(folder: &Path, title: &str) -> bool {
    [folder.file_name().unwrap_or_default(), folder.as_os_str()].into_iter().any(|name| {
        let before_program = title.rsplit_once(" - ").map_or(title, |(before, _)| before);
        is_shown_as(name, title) || is_shown_as(name, before_program)
    })
}

/// Returns the entry of the folder that is shown by that name, if there is exactly one.
fn find_entry(folder: &Path, shown: &str) -> Option<PathBuf> {
    if matches!(shown, "" | "." | "..") || shown.contains('/') {
        return None;
    }
    if !shown.contains(char::REPLACEMENT_CHARACTER) {
        return Some(folder.join(shown)).filter(|path| path.symlink_metadata().is_ok());
    }
    let mut matches = folder.read_dir().ok()?.flatten().filter(|it| is_shown_as(&it.file_name(), shown));
    matches.next().filter(|_| matches.next().is_none()).map(|it| it.path())
}

/// GLib shows each byte that is not UTF-8 as U+FFFD, and adds "(invalid encoding)" in the user's language.
fn is_shown_as(name: &OsStr, shown: &str) -> bool {
    if let Some(name) = name.to_str() {
        return name == shown;
    }
    let chunks = name.as_bytes().utf8_chunks();
    let lossy: String =
        chunks.map(|it| it.valid().to_owned() + &"\u{fffd}".repeat(it.invalid().len())).collect();
    let is_suffix = |rest: &str| rest.trim_start().starts_with(['(', '（']) && rest.ends_with([')', '）']);
    shown.strip_prefix(&lossy).is_some_and(|rest| rest.is_empty() || is_suffix(rest))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn make(folder: &Path, name: &[u8]) -> PathBuf {
        let path = folder.join(OsStr::from_bytes(name));
        fs::write(&path, "").unwrap();
        path
    }

    #[test]
    fn folders_and_links_are_skipped_but_an_unknown_name_rejects_all() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let lease = make(folder, "bail été.pdf".as_bytes());
        fs::create_dir(folder.join("old")).unwrap();
        std::os::unix::fs::symlink(&lease, folder.join("link.pdf")).unwrap();

        assert_eq!(
            resolve_files(folder, &["old", "bail été.pdf", "link.pdf"].map(String::from)),
            Some(vec![lease])
        );
        for unknown in ["gone.pdf", "", "..", "old/../bail été.pdf"] {
            assert_eq!(
                resolve_files(folder, &["bail été.pdf", unknown].map(String::from)),
                None,
                "{unknown}"
            );
        }
    }

    #[test]
    fn a_name_that_is_not_utf8_is_found_unless_another_looks_the_same() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let latin = make(folder, b"caf\xe9\xa0.txt");
        make(folder, b"caf\xe9\xa0");
        let shown = ["caf\u{fffd}\u{fffd}.txt (codage non valide)".to_owned()];

        assert_eq!(resolve_files(folder, &shown), Some(vec![latin]));
        make(folder, b"caf\xe8\xa0.txt");
        assert_eq!(resolve_files(folder, &shown), None);
    }

    #[test]
    fn only_a_local_folder_is_a_location() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join(OsStr::from_bytes(b"a \xe9"));
        fs::create_dir(&folder).unwrap();

        assert_eq!(folder_at(&format!("file://{}/a%20%E9/", parent.path().display())), Some(folder));
        for location in ["", ".", "trash:///", "sftp://host/", "file://host/", "Search: /", "/no/such/folder"]
        {
            assert_eq!(folder_at(location), None, "{location}");
        }
    }

    #[test]
    fn buttons_count_only_from_the_root() {
        assert_eq!(folder_from_buttons(&["", "usr", "bin"].map(String::from)), Some("/usr/bin".into()));
        assert_eq!(folder_from_buttons(&["a server", "usr", "bin"].map(String::from)), None);
    }

    #[test]
    fn the_title_must_name_the_folder() {
        let folder = Path::new("/home/ada/tax - 2024");
        for title in ["tax - 2024", "tax - 2024 - Thunar", "/home/ada/tax - 2024 - Thunar"] {
            assert!(matches_title(folder, title), "{title}");
        }
        for title in ["tax", "tax - 2024 old - Thunar", "Search for \"tax - 2024\""] {
            assert!(!matches_title(folder, title), "{title}");
        }
    }
}
