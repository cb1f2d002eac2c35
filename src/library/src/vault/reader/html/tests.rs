use super::*;

/// Returns the lines that have text. A picture reads as its own bytes.
fn text_of(markup: &str) -> String {
    let content =
        read(markup, &mut |bytes, _| Ok(String::from_utf8_lossy(bytes).into_owned().into())).unwrap();
    let text = content.to_string();
    Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty())).join("\n")
}

#[test]
fn markup_and_scripts_are_not_text() {
    let page = "<title>Menu</title><style>p { color: red }</style><SCRIPT>if (a < b) say('</p>')</SCRIPT>\
        <!-- note --><p>Caf&eacute; <b>cr</b>&#232;me,\n   5 &lt; 6<template><p>Later</template><pre>a\n  b</pre>\
        <img src='data:image/png;base64,UGlj dHVyZQ=='><img src='file:///logo.png'><input value=Ada><input type=hidden value=7>";
    assert_eq!(text_of(page), "Menu\nCafé crème, 5 < 6\na\nb\nPicture\nAda");
    assert_eq!(
        text_of("<?xml version='1.0'?><html><script src='a/>.js'/><title/><p>Flat<br/>3</p></html>"),
        "Flat\n3"
    );
}

#[test]
fn nothing_hidden_is_read() {
    let sheet = "<style>/* a */ @import 'b'; .a, a:hover, div > .b { color: red; DISPLAY: none } #c { display: block }
        .d { display: none !important } @media print { .e { display: none } }
        .f { display: none } @media (min-width: 800px) { .f { display: block } }</style>";
    for hidden in [
        "<p hidden>no",
        "<p style='display : NONE;'>no",
        "<div class='x a'><b>no</b></div>",
        "<div><i class=b>no</i></div>",
        "<p class=d style='display: block'>no",
        "<p style='opacity: 0'>no",
        "<p style='font-size: 0px'>no",
        "<p style='color: #FFF'>no",
        "<p style='position: absolute; left: -9999px'>no",
        "<p style='position: absolute; clip: rect(0, 0, 0, 0)'>no",
        "<p style='max-height: 0; overflow: hidden'>no",
        "<dialog>no</dialog>",
        "<table><tr hidden><td>no<td>no<tr><td class=a>no</table>",
    ] {
        assert_eq!(text_of(&format!("{sheet}{hidden}<p>yes")), "yes", "{hidden}");
    }
    for shown in [
        "<p class=a id=c>yes",
        "<p class='b e f' aria-hidden=true>yes",
        "<p style='visibility: hidden'>no <b style='visibility: visible'>yes</b>",
        "<div style='background: navy'><p style='color: white'>yes",
        "<link rel=stylesheet href=dark.css><p style='color: white'>yes",
        "<details><p>yes</details>",
    ] {
        assert_eq!(text_of(&format!("{sheet}{shown}")), "yes", "{shown}");
    }
}

#[test]
fn numbers_are_joined_only_where_a_browser_joins_them() {
    for (markup, expected) in [
        ("1500<sup><a>1</a></sup> EUR", "1500^1 EUR"),
        ("<del>500</del><ins>700</ins>", "~~500~~700"),
        ("<b>1</b><span class=a>500</span>", "1500"),
        ("<link rel=stylesheet href=a.css>19<span class=cents>99</span>", "19 99"),
        ("<div style='display: flex'><span>12</span><span>34</span></div>", "12 34"),
        ("<span style='margin-right: 4px'>12</span>34", "12 34"),
        ("<table><tr><td>12<td>34</table>", "12 34"),
    ] {
        assert_eq!(text_of(markup), expected);
    }
}

#[test]
fn items_have_their_numbers_and_cells_their_rows() {
    let list = "<ol start=3><li><p>Stop<ol type=a><li>fan<li hidden>x<li>pump</ol><li>Go<ul><li>on</ul><li value=9>End</ol>";
    assert_eq!(text_of(list), "3. Stop\na. fan\nb. pump\n4. Go\non\n9. End");
    let table = "<table><tfoot><tr><td colspan=2>Sum<td>7</tfoot><thead><tr><th>Rack<th>Bay<th>Disks</thead>\
        <tr><td rowspan=2>north<td>1<td>3<tr><td>2<br>top<td>4</table>";
    assert_eq!(text_of(table), "Rack | Bay | Disks\nnorth | 1 | 3\nnorth | 2 top | 4\nSum |  | 7");
}

#[test]
fn endless_nesting_is_read_flat() {
    assert_eq!(text_of(&format!("{}deep", "<span>".repeat(5000))), "deep");
}
