use std::io::Write;
use std::process::{Command, Stdio};

use super::*;
use crate::sentence::SentenceSplitter;

fn messages(code: &str) -> Messages {
    Messages::new(Some(&code.parse().unwrap()))
}

/// Takes rows of the form `written ⇒ spoken`. A row without the arrow must stay as it is.
fn check(rows: &str, say: impl Fn(&str) -> String) {
    let rows = rows.trim().lines().map(str::trim).map(|row| row.split_once('⇒').unwrap_or((row, row)));
    let said = rows.map(|(written, spoken)| (written, say(written.trim()), spoken.trim()));
    let wrong = Vec::from_iter(said.filter(|(_, said, spoken)| said != spoken));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn on_screen(line: &str) -> String {
    screen_text(line, &Messages::default())
}

fn in_answer(answer: &str) -> String {
    let (mut splitter, mut markdown) = (SentenceSplitter::default(), Markdown::new(Messages::default()));
    let sentences = splitter.push(&answer.replace('⏎', "\n")).into_iter().chain([splitter.flush()]);
    Vec::from_iter(sentences.map(|it| markdown.sentence(&it)).filter(|it| !it.is_empty())).join(" ")
}

/// Returns the phonemes that espeak-ng says.
fn phonemes(text: &str, voice: &str) -> String {
    let mut command = Command::new("espeak-ng");
    command.args(["-q", "-x", "--stdin", "-v", voice]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("espeak-ng is installed");
    writeln!(child.stdin.take().unwrap(), "{text}").unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn labels_and_prose_stay_as_they_are() {
    let rows = r#"
        Boot Maintenance Manager
        Debian GNU/Linux, with Linux 6.1.0
        Don't save "My notes" (e.g. on Wi-Fi)?
        Save & Exit - Intel(R) Core, 3.5GHz, 16GB, 64-bit, 1920x1080, COM1, IPv4, F10
        On 2024-01-05 at 12:30:05, 3 file(s), 50% of $5.20, 5 °C, 01/05/2024
        Loading... please wait...done
        ¿Qué pasó? Voulez-vous l'arrêter ? « Oui »
        保存に失敗しました。"#;
    check(rows, on_screen);
}

#[test]
fn decoration_is_not_said() {
    let rows = r"
        │ ► Boot Manager      │ ⇒ Boot Manager
        ┌────[ Setup ]────┐ ⇒ Setup
        +------+======+ ⇒
        *Debian GNU/Linux ⇒ Debian GNU/Linux
        > Reset ⇒ Reset
        -- More -- ⇒ More
        Select Language      <Standard English> ⇒ Select Language Standard English
        Fast Boot [Enabled] ⇒ Fast Boot Enabled
        <Go Back> <Yes> <No> ⇒ Go Back Yes No
        < OK >    < Cancel > ⇒ OK Cancel
        [  OK  ] Started cron. ⇒ OK Started cron.
        Memory.......... 16 GB ⇒ Memory, 16 GB
        Gateway . . . . . : none ⇒ Gateway, none
        *** Warning *** ⇒ Warning
        | Name │ Size | Used | ⇒ Name, Size, Used
        [*] SSH server  [ ] Desktop ⇒ checked, SSH server, not checked, Desktop";
    check(rows, on_screen);
}

#[test]
fn codes_paths_and_addresses_can_be_typed() {
    let rows = r#"
        Error 0x8007001F. ⇒ Error 0 X 8 0 0 7 0 0 1 F.
        Code E-4127 (ERR_NO_DISK) ⇒ Code E dash 4 1 2 7 (ERR underscore NO underscore DISK)
        Serial 12345678, key x7Kq2 ⇒ Serial 1 2 3 4 5 6 7 8, key X 7 capital K Q 2
        See "/dev/sda1". ⇒ See "slash dev slash sda 1".
        C:\Users\kim ⇒ C colon backslash Users backslash kim
        192.168.1.20:8080 ⇒ 192 dot 168 dot 1 dot 20 colon 8 0 8 0
        00:1b:44:ff ⇒ 0 0 colon 1 B colon 44 colon F F
        kill -9, 3/6, 6.1-18 ⇒ kill minus 9, 3 slash 6, 6 dot 1 dash 18
        kim@example.org ⇒ kim at example dot org
        https://box.de/?q=1 ⇒ https colon slash slash box dot D E slash question mark Q equals 1
        drwxr-x--- ⇒ drwxr dash X dash dash dash
        ↑↓=Move ⇒ up arrow down arrow equals Move
        sort < in > out ⇒ sort less than in greater than out
        cd .. && ls -lR ⇒ cd dot dot ampersand ampersand ls dash L capital R
        cd /tmp; tar cf - | nc PC-12 & ⇒ cd slash tmp semicolon tar cf dash pipe nc P C dash 12 ampersand
        rm -rf / tmp/x ⇒ rm dash R F space slash space tmp slash X
        kim@box:~$ echo "hi"; ls _ ⇒ kim at box colon tilde dollar, echo space quote H I quote semicolon space ls
        grub> ⇒ grub greater than"#;
    check(rows, on_screen);
}

#[test]
fn markup_goes_and_a_commands_own_signs_stay() {
    let rows = r"
        Run `rm ~/logs/*.tmp` and `dmesg | tail`. ⇒ Run rm space tilde slash logs slash star dot tmp and dmesg pipe tail.
        Run rm *.tmp log.* now ⇒ Run rm star dot tmp log dot star now
        find -name *log* ⇒ find dash name space star log star
        Open \\nas\__init__ ⇒ Open backslash backslash nas backslash underscore underscore init underscore underscore
        Type `git add . && make` ⇒ Type git add space dot ampersand ampersand make
        ```sh⏎# x_y; ls⏎```⏎_Done_ ⇒ hash space X underscore Y semicolon space ls Done
        ## The **disk** is `full`. ⇒ The disk is full.
        **It failed. Try again.** ⇒ It failed. Try again.
        - See [the log](http://box/a.txt), then *retry* ⇒ See the log, then retry
        | Disk | -5 |⏎|---|---| ⇒ Disk, minus 5
        Shown 12.5 s ago (1 s), on `k8s` ⇒ Shown 12.5 seconds ago (1 second), on K 8 S";
    check(rows, in_answer);
}

#[test]
fn spelling_names_capitals_signs_and_spaces() {
    assert_eq!(spell(" Ab  1_é", &messages("en")), "capital A, B, space, 1, underscore, é");
    assert_eq!(spell("y/Y", &messages("es")), "i griega, barra, mayúscula i griega");
}

#[test]
fn nothing_reaches_a_voice_as_phonemes_or_markup() {
    let pieces =
        ["[", "]", "<", ">", "\u{1}", " ", "`", "*", "_", "|", "(", ")", ".", "$", "a", "1", "é", "\n"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let text = String::from_iter((0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]));
        for spoken in [on_screen(&text), in_answer(&text), spell(&text, &Messages::default())] {
            assert!(
                !spoken.contains(|it: char| it.is_control() || "[]<>".contains(it)),
                "{text:?}: {spoken:?}"
            );
        }
    }
}

#[test]
fn espeak_says_each_sign_and_letter_in_its_own_way_in_every_language() {
    let characters = Vec::from_iter(('!'..='~').filter(|it| !it.is_ascii_uppercase()));
    for messages in Messages::all() {
        let lines =
            characters.iter().map(|it| code::word(&format!("7{it}7"), &messages).replace(',', "") + ".\n\n");
        let said = phonemes(&String::from_iter(lines), messages.code());
        let sounds = std::collections::BTreeSet::from_iter(said.lines().filter(|it| !it.trim().is_empty()));
        assert_eq!(sounds.len(), characters.len(), "{messages:?}: {said}");
    }
}
