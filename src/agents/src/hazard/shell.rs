//! Recognises a shell's prompt, and text that has the form of a command.

use std::sync::LazyLock;

use ocr::OcrPage;
use regex::Regex;

/// None of these is a word that someone would search for alone or begin a sentence with.
const PROGRAMS: &str = "apt apt-get bash bcdedit bitsadmin certutil chmod chown cmd crontab curl dd diskpart dnf doas
    efibootmgr eval fdisk iex iptables irm iwr killall mkfs mshta msiexec mv nc netsh npm npx passwd pip pkill poweroff
    powershell pwsh reg regsvr32 rm rmdir rundll32 schtasks scp sh shred ssh su sudo systemctl useradd wget wipefs yum zsh";

/// Matches `ada@host:~$`, `[root@host ~]#`, `/ #`, `C:\>`, `PS C:\>`, `grub>`, `bash-5.2$` and `$`.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"\S*[@~/\\]\S*(?: \S+)?? ?[$#%>]|PS \S+>|\w[\w.-]*(?: rescue)?>|\w+-[0-9.]+[$#]|[$#]|>>>";
    Regex::new(&format!(r"^(?:\(\S+\) )?(?:{forms})(?: |$)")).expect("it is a valid regex")
});
/// Matches a pipe, a substitution, a redirection, an option and a script's path.
static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\||&&|\$\(|`|>>? ?[/~]|\S --?[a-zA-Z]|\S /[a-zA-Z](?: |$)|^\.[/\\]")
        .expect("it is a valid regex")
});

pub fn starts_with_prompt(line: &str) -> bool {
    PROMPT.is_match(without_caret(line))
}

/// Returns whether the page has a prompt with nothing typed after it.
pub fn has_empty_prompt(page: &OcrPage) -> bool {
    let mut lines = page.all_phrases().map(|phrase| without_caret(&phrase.text));
    lines.any(|line| PROMPT.find(line).is_some_and(|prompt| prompt.end() == line.len()))
}

pub fn looks_like_command(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let program = words.next().and_then(|path| path.rsplit(['/', '\\']).next()?.split('.').next());
    let is_known =
        program.is_some_and(|name| PROGRAMS.split_whitespace().any(|it| it.eq_ignore_ascii_case(name)));
    is_known && words.next().is_some() || SYNTAX.is_match(line.trim())
}

fn without_caret(line: &str) -> &str {
    line.trim_end_matches(['_', '|', ' '])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_told_from_a_button_and_a_price() {
        let is_prompt = |line: &str| has_empty_prompt(&OcrPage::typeset(line));
        for line in ["ada@box:~$ _", "[root@box ~]#", "/ #", r"PS C:\Users\ada>", "grub>", "(env) bash-5.2$"]
        {
            assert!(is_prompt(line), "{line}");
        }
        for line in ["<Ok>", "Next >", "Price: 5$", "Order #", "50%", "ada@box:~$ ls"] {
            assert!(!is_prompt(line), "{line}");
        }
    }
}
