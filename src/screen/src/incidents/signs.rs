//! Tells a stop screen or the start of a boot from a page that only speaks of one.
//!
//! The words must open a row, and the page must look like the real thing: it has the whole screen, with no
//! menu, address or mail header, and nobody's prose around it.

use std::sync::LazyLock;

use base::text::ERROR_WORDS;
use protocol::IncidentCause::{self, BlueScreen, Panic};
use regex::Regex;

use super::page::{Page, Row, pattern};

/// The classic blue screen has about twenty rows.
const MAX_NOTICE_ROWS: usize = 25;
const MAX_BOOT_ROWS: usize = 40;
/// A console's rows begin within this many of their heights from its left edge.
const MAX_INDENT: u32 = 6;

#[derive(Clone, Copy)]
enum Layout {
    /// The end of a log on a text console.
    Dump,
    /// A few sentences on a screen of their own.
    Notice,
}

/// Each has the pattern of a row, and another that the page must have too. The most telling comes first.
const STOP_SCREENS: &[(IncidentCause, Layout, &str, &str)] = &[
    // Linux and Xen.
    (Panic, Layout::Dump, r"(end )?Kernel panic\W{1,4}not syncing|Panic on CPU \d", ""),
    (Panic, Layout::Notice, r"KERNEL PANIC\W*$", r"(?i)reboot your computer"),
    // macOS.
    (Panic, Layout::Dump, r"panic ?\(cpu \d+ caller", ""),
    (
        Panic,
        Layout::Notice,
        r"(Your computer restarted because of a problem|You need to restart your computer)",
        r"(?i)press a key|power button",
    ),
    // The BSDs. A Go program says "panic:" too.
    (
        Panic,
        Layout::Dump,
        r"panic: ",
        r"cpuid ?=|KDB:|Uptime:|Stopped at|d?db(\{\d+\})?>|syncing disks|Begin traceback|Automatic reboot",
    ),
    (Panic, Layout::Dump, r"Fatal trap \d+:", ""),
    // UEFI, U-Boot and ESXi.
    (
        Panic,
        Layout::Dump,
        r"(X64|IA32) Exception Type|Synchronous (Exception at|Abort. handler)|#PF Exception \d+ in world",
        "",
    ),
    // Windows. Its stop codes and its address are the same in every language.
    (BlueScreen, Layout::Notice, r"STOP: ?[0O]x\w{8}|Stop code: ?\w", ""),
    (BlueScreen, Layout::Notice, r".{0,70}(?-i:[A-Z]{3,}(_[A-Z0-9]+)+)", r"(?i)/stopcode|ran into a problem"),
    (
        BlueScreen,
        Layout::Notice,
        r"Your (PC|device) ran into a problem|A problem has been detected and Windows",
        "",
    ),
];

const FIRMWARE: &str = r"SeaBIOS|American Megatrends|AMIBIOS|Phoenix ?(BIOS|Technologies|- ?Award)|Award (Modular )?BIOS|InsydeH2O|TianoCore|BdsDxe:|coreboot-\d|U-Boot (SPL )?20\d\d|Raspberry Pi .{0,20}bootloader|HPE? ProLiant System BIOS";
const LOADER: &str = r"GNU GRUB +version|Welcome to GRUB|(ISO|SYS|PXE)LINUX \d|Windows Boot Manager$|FreeBSD/\w+ (EFI |bootstrap )?loader|>> OpenBSD/\w+ BOOT";

static STOPS: LazyLock<Vec<(Regex, Regex)>> = LazyLock::new(|| {
    STOP_SCREENS.iter().map(|(_, _, row, page)| (opening_with(row), pattern(page))).collect()
});
/// This spares an ordinary page the patterns one by one.
static ANY_STOP: LazyLock<Regex> =
    LazyLock::new(|| opening_with(&Vec::from_iter(STOP_SCREENS.iter().map(|it| it.2)).join("|")));
static FIRMWARE_BANNER: LazyLock<Regex> = LazyLock::new(|| opening_with(FIRMWARE));
static LOADER_BANNER: LazyLock<Regex> = LazyLock::new(|| opening_with(LOADER));
static SETUP_HINT: LazyLock<Regex> = LazyLock::new(|| {
    opening_with(
        r"((please )?press |hit )?\W?(F\d\d?|Del|Delete|Esc)\W.{0,40}(setup|bios|uefi|boot (menu|manager|options)|startup menu)",
    )
});
static BOOT_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)boot|bios|firmware|loading|starting|initiali[sz]|copyright|memory|self.?test|detecting|probing",
    )
});
static APPLICATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(From|To|Subject|Re|Fwd|Cc):\s|^(Inbox|Reply|Hi|Hello|Dear|Thanks|Regards)\b|\bFile\s+Edit\b",
        r"|^\W*(https?://|[a-z0-9.-]+\.(com|org|net|io)/)|^\d\d?:\d\d( ?[AP]M)?$|(^|\s)(I|I'm|I've|[Mm]y)\s",
    ))
});
static PROMPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\S+@\S+.*[$#%](\s|$)|^[$#] |\(END\)"));
static PROSE_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(the|a|an|is|are|was|you|your|we|it|this|that|of|when|if|and|how)\s"));
static DUMP_DETAIL: LazyLock<Regex> = LazyLock::new(|| pattern(r"0x[0-9a-fA-F]|[0-9a-fA-F]{8}|="));
static TROUBLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)(?-u:\b)({})", ERROR_WORDS.join("|"))));

fn opening_with(words: &str) -> Regex {
    pattern(&format!(r"(?i)^[-!*:(\[\x22\s]*(?:{words})"))
}

/// The steps of a boot, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BootStage {
    Firmware,
    Loader,
}

/// If the page is a stop screen, returns its kind and the row that says most.
pub fn stop_screen(page: &Page) -> Option<(IncidentCause, &Row)> {
    if !page.rows.iter().any(|row| ANY_STOP.is_match(row.message())) || !is_bare(page) {
        return None;
    }
    STOP_SCREENS.iter().zip(&*STOPS).find_map(|(&(cause, layout, ..), (opening, company))| {
        let at = page.rows.iter().position(|row| opening.is_match(row.message()))?;
        let fits = match layout {
            Layout::Dump => is_dump(page, at),
            Layout::Notice => page.rows.len() <= MAX_NOTICE_ROWS,
        };
        (fits && page.rows.iter().any(|row| company.is_match(&row.text))).then(|| (cause, &page.rows[at]))
    })
}

/// Finds the row by which firmware or a boot loader announces itself. Anyone may write "Press F2 for setup",
/// so that counts only on a screen that was dark before.
pub fn boot_banner(page: &Page, was_dark: bool) -> Option<(BootStage, &Row)> {
    if page.rows.len() > MAX_BOOT_ROWS || !is_bare(page) || page.rows.iter().any(has_prompt) {
        return None;
    }
    let find =
        |stage, banner: &Regex| Some((stage, page.rows.iter().find(|row| banner.is_match(&row.text))?));
    find(BootStage::Firmware, &FIRMWARE_BANNER)
        .or_else(|| find(BootStage::Loader, &LOADER_BANNER))
        .or_else(|| find(BootStage::Firmware, &SETUP_HINT).filter(|_| was_dark))
}

/// Returns whether the page could be the start of a boot whose firmware has no known banner.
pub fn may_open_boot(page: &Page) -> bool {
    is_bare(page)
        && !page.rows.iter().any(|row| has_prompt(row) || is_prose(row))
        && page.rows.iter().any(|row| BOOT_WORD.is_match(&row.text))
}

/// Returns whether an operating system has taken over from the firmware and the loader.
pub fn shows_system(page: &Page) -> bool {
    !is_bare(page)
        || page.rows.iter().any(|row| row.is_kernel_log() || has_prompt(row) || row.text.ends_with("login:"))
}

pub fn is_trouble(row: &Row) -> bool {
    TROUBLE.is_match(&row.text)
}

/// Returns whether the page has no sign of a desktop, a browser or a mail.
fn is_bare(page: &Page) -> bool {
    !page
        .rows
        .iter()
        .any(|row| !row.is_kernel_log() && APPLICATION.is_match(&row.text) && !row.text.contains("stopcode"))
}

/// A prompt after the panic shows that the computer lives, and that someone is reading an old log.
fn is_dump(page: &Page, panic: usize) -> bool {
    let edge = page.rows.iter().map(|row| row.left).min().unwrap_or_default();
    let is_flush = |row: &Row| row.left - edge <= MAX_INDENT * row.height;
    let count = |rows: &[Row], test: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
    let after = &page.rows[panic + 1..];
    is_flush(&page.rows[panic])
        && 4 * count(&page.rows, &is_flush) >= 3 * page.rows.len()
        && !after.iter().any(has_prompt)
        && count(after, &is_prose) < 2
        && count(&page.rows, &is_prose)
            <= count(&page.rows, &|row| row.is_kernel_log() || DUMP_DETAIL.is_match(&row.text))
}

fn has_prompt(row: &Row) -> bool {
    !row.is_kernel_log() && PROMPT.is_match(&row.text)
}

fn is_prose(row: &Row) -> bool {
    !row.is_kernel_log() && PROSE_WORD.find_iter(&row.text).nth(1).is_some()
}
