use serde_json::json;

use super::*;

const KEY_LINE: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtz";

#[test]
fn keys_and_passwords_are_hidden_by_their_shape() {
    let random = "x7Kq9ZpL2mVb8RtY4wNc6HsD1fGj3aUe5oXi";
    for (text, redacted) in [
        ("use sk-proj-#.", "use [secret]."),
        ("ghp_# hf_#", "[secret] [secret]"),
        ("id AKIAABCDEFGHIJKLMNOP", "id [secret]"),
        ("eyJ#.eyJ#.#", "[secret]"),
        ("-H 'Authorization: Bearer #'", "-H 'Authorization: Bearer [secret]'"),
        ("Authorization: Basic dXNlcjpwdw==", "Authorization: Basic [secret]"),
        ("postgres://ada:p@ss@db:5432/x", "postgres://ada:[secret]@db:5432/x"),
        ("export DB_PASSWORD=walnut NEXT=1", "export DB_PASSWORD=[secret] NEXT=1"),
        ("PASSWORD=\"two words\" ok", "PASSWORD=\"[secret]\" ok"),
        ("PASSWORD=Quo\"te&x", "PASSWORD=[secret]"),
        ("/cb?token=abc&api_key=def&page=2", "/cb?token=[secret]&api_key=[secret]&page=2"),
        (
            "{\"password\": \"walnut\", \"api_key\": \"#\"}",
            "{\"password\": \"[secret]\", \"api_key\": \"[secret]\"}",
        ),
        ("Password: Walnut-77", "Password: [secret]"),
        ("aws_secret_access_key = #", "aws_secret_access_key = [secret]"),
        (
            "-----BEGIN EC PRIVATE KEY-----\n#\nQUJD\n-----END EC PRIVATE KEY-----",
            "-----BEGIN EC PRIVATE KEY-----\n[secret]\n-----END EC PRIVATE KEY-----",
        ),
    ] {
        assert_eq!(Redactor::text(&text.replace('#', random)), redacted);
        assert_eq!(Redactor::text(redacted), redacted, "a second time");
    }
}

#[test]
fn prose_hashes_ids_and_error_codes_stay() {
    for text in [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "task-5623563e-4675-4914-9106-9f4f51df0f93 on disk-0123456789abcdef0123",
        "Invalid token: 0x80070005. Wrong password: 0xC000006A",
        "Password: incorrect. [sudo] password for ada: Sorry",
        "Unexpected token: '}' and token = lexer.next_token_2()",
        "max_tokens=512 PWD=/home/ada PasswordAuthentication=no bypass=1",
        "PASSWORD=$DB_PASSWORD PASSWORD=******** secret=true if password==x",
        "pip install sk-learn-is-not-the-right-name",
        "The bearer instrument, and Bearer authentication",
        "ssh://git@host:22/x http://host:8080/a@b",
        KEY_LINE,
    ] {
        assert_eq!(Redactor::text(text), text);
    }
}

#[test]
fn the_strings_of_a_result_are_redacted_in_each_others_context() {
    let rows =
        ["Card:", "4539 1488 03", "a\t4111111111111111", "-----BEGIN OPENSSH PRIVATE KEY-----", KEY_LINE];
    let mut result = json!({"at": 4_111_111_111_111_111_u64, "rows": rows});
    let serialised = Redactor::serialised(&result.to_string());
    Redactor::json(&mut result);
    let rows = ["Card:", "•••• •••• ••", "a\t••••••••••••1111", rows[3], "[secret]"];
    assert_eq!(result, json!({"at": 4_111_111_111_111_111_u64, "rows": rows}));
    assert_eq!(serialised, result.to_string());
}

#[test]
fn a_stream_is_redacted_wherever_it_is_split() {
    Redactor::learn_secret("grüne \"Nuss\" 7\n");
    let text = "Type grüne \"Nuss\" 7, pay with 4111 1111 1111 1111 and set PASSWORD=abc. Done";
    let redacted = "Type [secret], pay with •••• •••• •••• 1111 and set PASSWORD=[secret] Done";
    assert_eq!(Redactor::text(text), redacted);
    for size in 1..20 {
        let mut stream = StreamRedactor::default();
        let characters = Vec::from_iter(text.chars());
        let early = String::from_iter(characters.chunks(size).map(|it| stream.push(&String::from_iter(it))));
        assert_eq!((early.as_str(), stream.flush().as_str()), redacted.split_at(redacted.len() - 4));
    }
}
