use ocr::Phrase;

use super::*;

fn config(own: &[&str]) -> PrivacyConfig {
    PrivacyConfig { deny: own.iter().map(|it| it.to_string()).collect(), ..PrivacyConfig::default() }
}

fn list(own: &[&str]) -> Arc<DenyList> {
    SharedDenyList::new(&config(own)).current()
}

fn page(lines: &[&str]) -> OcrPage {
    OcrPage::from_phrases((2..).zip(lines).map(|(row, line)| Phrase::typeset(line, 10, 20 * row)).collect())
}

/// Shows ten rows of a long page whose first row is denied, between a menu and a taskbar.
fn scrolled(pitch: u32, by: u32) -> OcrPage {
    // A row can be read until half of it is hidden.
    let rows = (by.saturating_sub(8).div_ceil(pitch)..).take(10).map(|row| {
        let text = if row == 0 { "Available balance".into() } else { format!("Payment {row} to the shop") };
        Phrase::typeset(&text, 10, 100 + row * pitch - by)
    });
    with_bars(rows)
}

fn with_bars(lines: impl Iterator<Item = Phrase>) -> OcrPage {
    let bars = [("File Edit", 30), ("Bookmarks", 60), ("Start", 700), ("Files", 730)];
    OcrPage::from_phrases(lines.chain(bars.map(|(text, y)| Phrase::typeset(text, 10, y))).collect())
}

#[test]
fn a_screen_is_denied_for_as_long_as_the_phrase_is_there_even_under_the_pointer() {
    let list = list(&["Bitwarden"]);
    let mut matcher = DenyMatcher::default();
    for (lines, phrase) in [
        (&["Inbox"][..], None),
        (&["My vault in Bitwarden", "secret"], Some("Bitwarden")),
        (&["My vault in Bi##arden", "secret"], Some("Bitwarden")),
        (&["My vault"], None),
        (&["Welcome to online", "bankinq"], Some("Online banking")),
        (&["Welcome to online", "banking######", "Balance"], Some("Online banking")),
        (&["Welcome to online"], None),
    ] {
        assert_eq!(matcher.check(&list, &page(lines)).as_deref(), phrase, "{lines:?}");
    }
}

#[test]
fn a_products_name_denies_its_own_window_but_no_icon_or_mail() {
    let list = list(&[]);
    for (lines, phrase) in [
        (&["Trash", "KeePassXC", "Soak test: pass 12"][..], None),
        (&["Bitwarden - New device logged in", "Log in to the Bitwarden web vault"], None),
        (&["We moved to 1Password - see the wiki", "Thanks - LastPass support team", "- Dashlane"], None),
        (&["KeePassXC", "Username", "Password"], None),
        (&["Passwords.kdbx - KeePassXC"], Some("KeePass")),
        (&["Work.kdbx-KeePass 2.57"], Some("KeePass")),
        (&["Vaults | Bitwarden Web vault — Mozilla Firefox"], Some("Bitwarden")),
        (&["Vaults I Bitwarden Web va x"], Some("Bitwarden")),
        (&["Database", "Entries", "Groups", "Tools", "View"], Some("KeePass")),
        (&["All Items", "Favorites", "Watchtower"], Some("1Password")),
        (&["Enpass", "Username ada", "Password hunter2", "Website example.org"], Some("Enpass")),
    ] {
        assert_eq!(list.find_on(&page(lines)), phrase, "{lines:?}");
    }
    let title_bar = OcrPage::from_phrases(vec![Phrase::typeset("NordPass", 300, 6)]);
    assert_eq!(list.find_on(&title_bar), Some("NordPass"));
    assert!(list.find_in_title("org.keepassxc.KeePassXC").is_some() && !list.is_in("Install KeePassXC"));
}

#[test]
fn a_product_that_is_taken_off_takes_its_windows_texts_along() {
    let mut config = config(&[]);
    assert!(products::WINDOW_TEXTS.iter().all(|(product, _)| config.products().any(|it| it == *product)));
    config.remove("1Password");
    assert_eq!(SharedDenyList::new(&config).current().find_on(&page(&["All Items", "Watchtower"])), None);
}

#[test]
fn a_page_stays_denied_while_it_scrolls_and_rests_until_it_is_replaced() {
    let (list, mut matcher) = (list(&[]), DenyMatcher::default());
    for by in (0..60).chain((60..3000).step_by(75)).chain([2985; 3]) {
        assert!(matcher.check(&list, &scrolled(40, by)).is_some(), "{by}");
    }
    assert_eq!(matcher.check(&list, &with_bars([Phrase::typeset("Weather", 10, 100)].into_iter())), None);
    assert_eq!(matcher.check(&list, &scrolled(40, 3000)), None);
}

#[test]
fn a_terminal_that_printed_a_phrase_is_denied_only_for_some_screenfuls() {
    let (list, mut matcher) = (list(&[]), DenyMatcher::default());
    let denied = (0..100).filter(|row| matcher.check(&list, &scrolled(20, row * 20)).is_some());
    assert!((20..40).contains(&denied.count()));
}

#[test]
fn a_notice_over_a_scrolling_log_denies_only_while_it_is_there() {
    let (list, mut matcher) = (list(&[]), DenyMatcher::default());
    for row in 1..10 {
        let notice = (row < 5).then(|| Phrase::typeset("Seed phrase", 900, 500));
        let page =
            OcrPage::from_phrases(scrolled(20, row * 20).all_phrases().cloned().chain(notice).collect());
        assert_eq!(matcher.check(&list, &page).is_some(), row < 5, "{row}");
    }
}
