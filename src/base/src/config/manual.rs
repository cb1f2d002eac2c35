//! What the manual says of a key. The console shows these words, so they are written only once.

const MANUAL: &str = include_str!("../../../../docs/configuration.md");

/// The default and the meaning, from the table under the heading of the key's section or of one around it.
pub fn look_up(key: &str) -> Option<(String, String)> {
    let path: Vec<_> = key.split('.').filter(|part| part.parse::<usize>().is_err()).collect();
    let (name, sections) = path.split_last()?;
    let spellings = [format!("`{name}`"), format!("`{}`", path.join("."))];
    (1..=sections.len()).rev().find_map(|depth| {
        let section = format!("[{}]", sections[..depth].join("."));
        let is_about = |part: &&str| part.lines().next().is_some_and(|heading| heading.contains(&section));
        MANUAL.split("\n### ").filter(is_about).flat_map(str::lines).find_map(|line| {
            let mut cells = line.strip_prefix("| ")?.strip_suffix(" |")?.splitn(3, " | ");
            cells.next().filter(|keys| spellings.iter().any(|key| keys.contains(key)))?;
            Some((plain(cells.next()?), plain(cells.next()?)))
        })
    })
}

/// Without the marks of code and of links.
fn plain(markdown: &str) -> String {
    let mut text = markdown.replace('`', "");
    while let Some((before, rest)) = text.split_once("](")
        && let (Some((before, label)), Some((_, after))) = (before.rsplit_once('['), rest.split_once(')'))
    {
        text = format!("{before}{label}{after}");
    }
    text
}
