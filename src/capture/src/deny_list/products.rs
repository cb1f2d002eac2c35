//! Tells a password manager's own window from a mention of its name, by text alone.

use base::text::terms;

/// A window of the product shows all the texts of one of its rows.
pub const WINDOW_TEXTS: &[(&str, &[&str])] = &[
    ("1Password", &["All Items", "Watchtower"]),
    ("1Password", &["Search in All Vaults"]),
    ("Bitwarden", &["Search vault", "All items"]),
    ("Bitwarden", &["Search vault", "All vaults"]),
    ("Bitwarden", &["Login credentials", "Item history"]),
    ("Bitwarden", &["Vault Generator Send Settings"]),
    ("Dashlane", &["Logins", "Secure notes", "Personal info", "Sharing Center"]),
    ("Enpass", &["Enpass", "All Items", "Audit"]),
    ("KeePass", &["Database Entries Groups Tools"]),
    ("KeePass", &["File Group Entry Find View"]),
    ("Keychain Access", &["Default Keychains", "System Roots"]),
    ("LastPass", &["Search my vault"]),
    ("LastPass", &["All Items", "Sharing Center", "Security Dashboard"]),
    ("NordPass", &["All Items", "Password Health", "Data Breach Scanner"]),
    ("Password Manager", &["Search passwords", "Checkup"]),
    ("Password Manager", &["chrome://password-manager"]),
    ("Password Manager", &["about:logins"]),
    ("Proton Pass", &["All items", "Pass Monitor"]),
    ("RoboForm", &["Logins", "Safenotes", "Identities"]),
];

/// These words part a title's document from its program. OCR may read a bar as a letter.
const SEPARATORS: &[&str] = &["-", "--", "–", "—", "|", "·", "•", "I", "l"];
/// One of these may follow a name in a title. A tab may cut it short.
const EDITIONS: &[&str] = &["XC", "X", "Web vault", "Vault", "Password Safe", "Password Manager"];
/// A login has a label from each of these groups.
const FIELD_LABELS: [&[&str]; 3] = [&["Username", "User name"], &["Password"], &["URL", "Website", "Notes"]];
pub const ALL_FIELDS: u8 = (1 << FIELD_LABELS.len()) - 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameUse {
    /// The name follows a document's, as in "Passwords.kdbx - KeePassXC".
    Title,
    /// The name stands alone or first, as it does in some title bars but also on an icon or as a mail's sender.
    Label,
}

/// Returns how a line uses a name, which is given as joined terms. A name within a sentence is no use.
pub fn name_use(line: &str, name: &str) -> Option<NameUse> {
    let spaced = line.replace('|', " | ").replace('—', " — ").replace(".kdbx", " - ");
    let words = Vec::from_iter(spaced.split_whitespace());
    let parts = words.split(|word| SEPARATORS.contains(word)).map(|part| terms(&part.join(" ")));
    let position =
        parts.filter(|part| !part.is_empty()).enumerate().filter(|(_, part)| is_name(part, name)).last()?.0;
    Some(if position > 0 { NameUse::Title } else { NameUse::Label })
}

fn is_name(part: &[String], name: &str) -> bool {
    // A version number or a close button may come last.
    let is_extra = |term: &&String| *term == "x" || term.chars().all(|it| it.is_ascii_digit());
    let kept = part.len() - part.iter().rev().take_while(is_extra).count();
    let is_edition = |rest: &str| EDITIONS.iter().any(|edition| terms(edition).concat().starts_with(rest));
    part[..kept].concat().strip_prefix(name).is_some_and(is_edition)
}

/// Returns a bit for the group of a login's labels that this line begins with, or else zero.
pub fn field_bit(line: &str) -> u8 {
    let is_label = |label: &&str| {
        line.get(..label.len()).is_some_and(|head| head.eq_ignore_ascii_case(label))
            && !line[label.len()..].starts_with(char::is_alphabetic)
    };
    FIELD_LABELS.iter().position(|group| group.iter().any(is_label)).map_or(0, |group| 1 << group)
}
