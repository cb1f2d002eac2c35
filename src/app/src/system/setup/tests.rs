use base::config::Flags;
use tempfile::TempDir;

use super::*;

const TEMPLATE: &str = include_str!("../../../../../board/afterimage.txt");
const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFmK/OkV8f/OjoRZoN8Z0n0zJ3Gk293ASsFLfwtxYxSD ada@laptop";
/// The test vector for the network "IEEE" and the password "password", from Annex H.4 of IEEE 802.11i.
const IEEE: &str = "ssid=49454545\n\tscan_ssid=1\n\tkey_mgmt=WPA-PSK WPA-PSK-SHA256\n\tieee80211w=1\n\t\
    psk=f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e";

struct Card {
    folder: TempDir,
    settings: Settings,
}

impl Card {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config.toml");
        fs::write(&config, "data_dir = 'data'").unwrap();
        Self { settings: Settings::load(Some(&config), Flags::default()).unwrap(), folder }
    }

    async fn boot_with(&self, name: &str, content: impl AsRef<[u8]>) -> SetupReport {
        fs::write(self.folder.path().join(name), content).unwrap();
        apply_boot_files(self.folder.path(), self.folder.path(), &self.settings).await.unwrap()
    }

    async fn boot(&self, content: impl AsRef<[u8]>) -> SetupReport {
        self.boot_with("afterimage.txt", content).await
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }
}

fn filled_in() -> String {
    let values = [
        ("wifi_name", "IEEE"),
        ("wifi_password", "password"),
        ("wifi_country", "de"),
        ("model_url", "localhost:8080"),
        ("model_api_key", "sk-of-the-host"),
        ("token", "plank-oboe-tundra-vivid"),
        ("ssh_key", KEY),
        ("time_zone", "europe/berlin"),
        ("reader.enabled", "true"),
    ];
    values.iter().fold(TEMPLATE.into(), |text: String, (key, value)| {
        text.replace(&format!("\n{key} ="), &format!("\n{key} = {value}"))
    })
}

#[tokio::test]
async fn the_template_is_applied_however_notepad_saves_it() {
    let text = filled_in();
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    let saved: [(_, Vec<u8>); 5] = [
        ("afterimage.txt", text.clone().into()),
        ("afterimage.txt.txt", format!("\u{feff}{text}").into()),
        ("AFTERIMAGE.TXT", utf16(u16::to_le_bytes)),
        ("afterimage.txt", utf16(u16::to_be_bytes)),
        ("afterimage.txt", [b"# Gr\xfc\xdfe\r\n", text.as_bytes()].concat()),
    ];
    for (name, bytes) in saved {
        let card = Card::new();
        let report = card.boot_with(name, bytes).await;
        assert_eq!((report.taken.len(), report.problems), (9, vec![]));

        let wifi = card.read("wpa_supplicant.conf");
        let config = card.settings.config();
        assert!(wifi.contains(IEEE) && wifi.contains("country=DE\n"), "{wifi}");
        assert_eq!(card.read("ssh/authorized_keys"), format!("{KEY}\n"));
        let zone = fs::read_link(card.folder.path().join("localtime")).unwrap();
        assert_eq!(zone, Path::new("/usr/share/zoneinfo/Europe/Berlin"));
        assert_eq!(config.http.token.unwrap().expose(), "plank-oboe-tundra-vivid");
        assert!(config.reader.enabled);
        assert!(card.read("data/settings.toml").contains("sk-of-the-host"));

        assert!(card.read(name).replace("#> Taken in.\r\n", "").ends_with(TEMPLATE), "{}", card.read(name));
        assert!(!has_pending(card.folder.path()).unwrap());
    }
}

#[test]
fn a_password_is_taken_as_it_is_typed() {
    for (line, password) in [
        (r#"wifi_password = C:\new "x" #1=2"#, r#"C:\new "x" #1=2"#),
        ("Wi-Fi Password: two words\t", "two words"),
        ("wifi_password=\" spaces \"  # mine", " spaces "),
        ("wifi_password\u{a0}=\u{a0}“from a page”", "from a page"),
        ("wifi_password = \"\"quoted\"\"", "\"quoted\""),
        ("[wifi]\npassword = 'tis open", "'tis open"),
    ] {
        let mut boot_file = BootFile::parse(line.as_bytes());
        let found: Vec<_> =
            boot_file.entries().map(|entry| (entry.key.clone(), entry.value.clone())).collect();
        assert_eq!(found, [(BootKey::WifiPassword, password.into())], "{line}");
    }
}

#[tokio::test]
async fn a_wrong_line_is_explained_loses_its_secret_and_holds_up_no_other() {
    let cut_key = format!("ssh_key = {}", &KEY[..60]);
    let wrong: [(&[u8], _, _); 11] = [
        (b"wifi_name = Home\nwifi_password = hunter222 # new", "in quotes", "hunter222"),
        (b"wifi_name = Home\nwifi_password = hunter2", "8 to 63 characters", "hunter2"),
        (b"wifi_password = hunter222", "needs a wifi_name", "hunter222"),
        (b"wifi_name = Home\nwifi_pasword = hunter222", "did you mean `wifi_password`?", "hunter222"),
        (b"wifi_name = Home\nwifi_password = hunter\xe9222", "choose UTF-8", "hunter"),
        (b"token = hunter two", "without spaces", "hunter"),
        (b"token = hunter222", "could be guessed", "hunter222"),
        (b"http.tokn = hunter222", "`token`", "hunter222"),
        (b"hunter222", "key = value", "hunter222"),
        (b"ssh_key = -----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk=", ".pub file", "b3BlbnNzaC1rZXk"),
        (cut_key.as_bytes(), "cut short", "AAAA"),
    ];
    for (lines, reason, secret) in wrong {
        let card = Card::new();
        let report = card.boot([lines, b"\nreplay.seconds = 90 # longer\n"].concat()).await;
        let left = card.read("afterimage.txt");
        assert!(left.contains(reason) && !format!("{left}{report:?}").contains(secret), "{left}");
        assert_eq!(report.taken, ["replay.seconds"]);
        assert_eq!(card.settings.config().replay.span.as_secs(), 90);
        assert_eq!(card.read("wpa_supplicant.conf") + &card.read("ssh/authorized_keys"), "");
    }
}

#[tokio::test]
async fn a_refused_name_stays_for_the_next_try_and_its_remark_goes() {
    let card = Card::new();
    card.boot("wifi_name = IEEE\nwifi_password = short").await;
    card.boot(card.read("afterimage.txt").replace("wifi_password =", "wifi_password = password")).await;
    assert!(card.read("wpa_supplicant.conf").contains(IEEE));
    assert_eq!(
        card.read("afterimage.txt"),
        "#> Taken in.\r\nwifi_name =\r\n#> Taken in.\r\nwifi_password =\r\n"
    );
}

#[tokio::test]
async fn networks_pair_up_keys_can_be_revoked_and_order_does_not_matter() {
    let card = Card::new();
    let networks = "ssid = IEEE\nwifi_password = password\nssid = Caf\u{e9}\"}\nwifi_password = none";
    let settings = "replay.seconds = 1\n[model]\nname = small\nurl = localhost:1";
    let report = card.boot(format!("{networks}\nssh_key =\n{KEY}\n{settings}")).await;
    assert!(matches!(&report.problems[..], [only] if only.starts_with("replay.seconds")), "{report:?}");
    let wifi = card.read("wpa_supplicant.conf");
    assert!(
        wifi.contains(IEEE) && wifi.contains("ssid=436166c3a9227d\n\tscan_ssid=1\n\tkey_mgmt=NONE"),
        "{wifi}"
    );
    assert!(
        card.read("data/settings.toml").contains("small") && card.read("ssh/authorized_keys").contains(KEY)
    );

    card.boot("ssh_key = none").await;
    assert!(!card.folder.path().join("ssh/authorized_keys").exists());
}

#[tokio::test]
async fn a_network_is_also_looked_for_under_names_that_look_the_same() {
    let card = Card::new();
    card.boot("wifi_name = Zoe\u{308}'s\u{a0}phone\nwifi_password = none").await;
    for name in ["Zoe\u{308}'s\u{a0}phone", "Zoë's phone", "Zoë’s phone"] {
        let line = format!("ssid={}\n", hex::encode(name));
        assert!(card.read("wpa_supplicant.conf").contains(&line), "{name}");
    }
}

#[tokio::test]
async fn what_cannot_be_stored_stays_in_the_file() {
    let card = Card::new();
    fs::write(card.folder.path().join("afterimage.txt"), filled_in()).unwrap();
    let nowhere = card.folder.path().join("missing");
    assert!(apply_boot_files(card.folder.path(), &nowhere, &card.settings).await.is_err());
    assert_eq!(card.read("afterimage.txt"), filled_in());
}

#[tokio::test]
async fn a_language_is_taken_in_only_if_its_data_is_there() {
    let card = Card::new();
    let report = card.boot("language = zxx\nreplay.seconds = 30").await;
    assert_eq!(report.taken, ["replay.seconds"]);
    assert!(card.read("afterimage.txt").contains("espeak-ng has no voice for the language 'zxx'"));
    card.boot(TEMPLATE.replace("\nlanguage =", "\nlanguage = de-AT")).await;
    assert_eq!(card.settings.config().language.unwrap().code(), "de");
}
