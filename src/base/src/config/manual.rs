//! Looks up a key in the manual. The console shows the same text, so it is written only once.

const MANUAL: &str = include_str!("../../../../docs/configuration.md");

/// Returns the default and the help, from the table of the key's section or of an enclosing one.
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

/// Strips Markdown's code and link syntax.
fn plain(markdown: &str) -> String {
    let mut text = markdown.replace('`', "");
    while let Some((before, rest)) = text.split_once("](")
        && let (Some((before, label)), Some((_, after))) = (before.rsplit_once('['), rest.split_once(')'))
    {
        text = format!("{before}{label}{after}");
    }
    text
}
