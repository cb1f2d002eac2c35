use super::*;
use crate::vault::reader::package::pack;

/// Each of `parts` is a name under `word/` and the children of its root. A picture reads as its own bytes.
fn text_of(body: &str, parts: &[(&str, &str)]) -> String {
    let body = format!("<w:body>{body}</w:body>");
    let part = |&(name, inner): &(&str, &str)| match name.ends_with(".png") {
        true => (format!("word/{name}"), inner.to_owned()),
        false => (format!("word/{name}"), format!("<root>{inner}</root>")),
    };
    let parts = Vec::from_iter(parts.iter().chain([&("document.xml", &*body)]).map(part));
    let file = pack(&Vec::from_iter(parts.iter().map(|(name, markup)| (&**name, markup.as_bytes()))));
    let mut read_picture =
        |bytes: &[u8], margins: Margins| Ok(format!("{} {margins:?}", String::from_utf8_lossy(bytes)).into());
    read(file, &mut read_picture).unwrap().to_string().replace("\n\n", "\n").trim().into()
}

fn paragraph(properties: &str, text: &str) -> String {
    format!("<w:p><w:pPr>{properties}</w:pPr>{}</w:p>", run("", text))
}

fn run(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn item(list: u32, depth: u32) -> String {
    paragraph(&format!("<w:numPr><w:ilvl w:val='{depth}'/><w:numId w:val='{list}'/></w:numPr>"), "x")
}

fn level(depth: u32, format: &str, pattern: &str, more: &str) -> String {
    format!(
        "<w:lvl w:ilvl='{depth}'><w:start w:val='1'/><w:numFmt w:val='{format}'/><w:lvlText w:val='{pattern}'/>{more}</w:lvl>"
    )
}

fn definition(id: u32, levels: &str) -> String {
    format!("<w:abstractNum w:abstractNumId='{id}'>{levels}</w:abstractNum>{}", list(id, id, ""))
}

fn list(id: u32, definition: u32, overrides: &str) -> String {
    format!("<w:num w:numId='{id}'><w:abstractNumId w:val='{definition}'/>{overrides}</w:num>")
}

#[test]
fn lists_count_by_level_go_on_and_restart() {
    let levels = [
        level(0, "upperRoman", "%1.", ""),
        level(1, "lowerLetter", "%1.%2)", ""),
        level(2, "decimal", "%1.%2.%3", "<w:isLgl/><w:lvlRestart w:val='0'/>"),
    ];
    let numbering = [
        definition(1, &levels.concat()),
        list(2, 1, ""),
        list(3, 1, "<w:lvlOverride w:ilvl='0'><w:startOverride w:val='5'/></w:lvlOverride>"),
        definition(4, &level(0, "bullet", "\u{f0b7}", "")),
    ];
    let items = [(1, 0), (1, 1), (1, 2), (1, 1), (4, 0), (2, 0), (2, 1), (2, 2), (3, 0), (3, 0), (0, 0)];
    let body = items.map(|(list, depth)| item(list, depth)).concat();
    assert_eq!(
        text_of(&body, &[("numbering.xml", &numbering.concat())]).replace(" x\n", " "),
        "I. I.a) 1.1.1 I.b) • II. II.a) 2.1.2 V. VI. x"
    );
}

#[test]
fn a_heading_has_its_number_from_its_style_and_a_deleted_one_has_none() {
    let levels = level(0, "decimal", "%1", "") + &level(1, "decimal", "%1.%2", "<w:pStyle w:val='H2'/>");
    let numbering = definition(1, &format!("<w:styleLink w:val='Outline'/>{levels}"))
        + &definition(2, "<w:numStyleLink w:val='Outline'/>");
    let styles = "<w:style w:styleId='H1'><w:pPr><w:numPr><w:numId w:val='2'/></w:numPr></w:pPr></w:style>
        <w:style w:styleId='H2'><w:basedOn w:val='H1'/></w:style>";
    let body = [
        paragraph("<w:pStyle w:val='H1'/>", "Rent"),
        paragraph("<w:pStyle w:val='H2'/><w:rPr><w:del/></w:rPr>", ""),
        paragraph("<w:pStyle w:val='H2'/>", "Deposit"),
        paragraph("<w:pStyle w:val='H1'/><w:numPr><w:numId w:val='0'/></w:numPr>", "Annex"),
    ];
    let parts = [("numbering.xml", &*numbering), ("styles.xml", styles)];
    assert_eq!(text_of(&body.concat(), &parts), "1 Rent\n1.1 Deposit\nAnnex");
}

#[test]
fn nothing_hidden_or_deleted_is_read_and_no_numbers_are_joined() {
    let runs = [
        run("", "R&amp;D 1500"),
        run("<w:vertAlign w:val='superscript'/>", "2"),
        run("<w:vanish/>", "hidden"),
        run("<w:color w:val='FFFFFF'/>", "hidden"),
        run("<w:color w:val='000000'/><w:shd w:fill='000000'/>", "hidden"),
        run("<w:color w:val='FFFFFF'/><w:shd w:fill='000000'/>", " 80"),
        run("<w:position w:val='8'/>", "3"),
        run("<w:rStyle w:val='Secret'/>", "hidden"),
        run("<w:rStyle w:val='Secret'/><w:vanish w:val='0'/>", " or "),
        format!("<w:del>{}</w:del><w:moveFrom>{0}</w:moveFrom>", run("", "gone")),
        run("<w:strike/>", "500"),
        format!("<w:ins>{}</w:ins>", run("", "700")),
        "<w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id='7'/></w:r>".into(),
    ];
    let notes = [6, 7]
        .map(|id| format!("<w:footnote w:id='{id}'>{}</w:footnote>", paragraph("", &format!("Note {id}"))));
    let styles = "<w:style w:styleId='Secret'><w:rPr><w:vanish/></w:rPr></w:style>";
    let body = format!("<w:p>{}</w:p>{}", runs.concat(), paragraph("", "Next"));
    assert_eq!(
        text_of(&body, &[("styles.xml", styles), ("footnotes.xml", &notes.concat())]),
        "R&D 1500^2 80^3 or ~~500~~700[1]\n[1] Note 7\nNext"
    );
}

#[test]
fn text_boxes_and_pictures_are_read_once() {
    let text_box = format!("<w:txbxContent>{}</w:txbxContent>", paragraph("", "Box"));
    let body = format!(
        "<w:p><w:t>Be</w:t><mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback><w:t>fore</w:t></w:p>
         <w:p><pic:blipFill><a:blip r:embed='a'/><a:srcRect t='25000'/></pic:blipFill><v:imagedata r:id='lost'/></w:p>"
    );
    let parts = [("_rels/document.xml.rels", "<Relationship Id='a' Target='a.png'/>"), ("a.png", "Picture")];
    assert_eq!(text_of(&body, &parts), "Before\nBox\nPicture [0.0, 0.25, 0.0, 0.0]");
}

#[test]
fn a_page_is_counted_once_and_a_table_goes_on_under_its_header() {
    let cell = |properties: &str, inner: &str| {
        format!("<w:tc><w:tcPr>{properties}</w:tcPr><w:p>{inner}</w:p></w:tc>")
    };
    let mark = "<w:lastRenderedPageBreak/>";
    let rows = [
        cell("", "<w:t>Rack</w:t>") + &cell("", "<w:t>Bay</w:t>"),
        cell("<w:vMerge w:val='restart'/>", "<w:t>12</w:t>") + &cell("", "<w:t>3</w:t>"),
        format!("<w:trPr><w:del/></w:trPr>{}", cell("", "<w:t>gone</w:t>")),
        cell("<w:vMerge/>", mark) + &cell("", &format!("{mark}<w:t>4</w:t>")),
    ];
    let body = format!(
        "<w:p><w:t>One</w:t><w:br w:type='page'/></w:p><w:p>{mark}<w:t>Two</w:t></w:p><w:tbl>{}</w:tbl>",
        rows.map(|row| format!("<w:tr>{row}</w:tr>")).concat()
    );
    assert_eq!(text_of(&body, &[]), "One\x0c\nTwo\nRack | Bay\n12 | 3\n\x0cRack | Bay\n12 | 4");
}

#[test]
fn markup_that_is_cut_short_is_refused() {
    let file = pack(&[("word/document.xml", b"<w:document><w:body><w:t>cut")]);
    assert!(matches!(read(file, &mut |_, _| unreachable!()), Err(DocumentError::Damaged(_))));
}
