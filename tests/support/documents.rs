//! Builds documents byte by byte, so that a test can also build bad ones.

use std::io::{Cursor, Write};
use std::process::Command;

use zip::write::SimpleFileOptions;

/// Returns a PDF with one line of Latin text on each page.
pub fn pdf(pages: &[&str]) -> Vec<u8> {
    drawn_pdf(&Vec::from_iter(pages.iter().map(|text| text_at(60, 700, text))))
}

/// Returns a PDF with these operators on each page.
pub fn drawn_pdf(pages: &[String]) -> Vec<u8> {
    build_pdf(pages, "")
}

/// Returns the operators that write Latin text at a place, in points from the bottom left.
pub fn text_at(x: u32, y: u32, text: &str) -> String {
    format!("BT /F 16 Tf {x} {y} Td ({text}) Tj ET\n")
}

/// Returns a PDF that declares a password, which stops any reader that has none.
pub fn encrypted_pdf() -> Vec<u8> {
    let key = "ab".repeat(32);
    let encryption =
        format!("/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >> /ID [<00> <00>]");
    build_pdf(&[String::new()], &encryption)
}

/// Returns a one-page PDF that has no text layer, only an image of `text`.
pub fn scanned_pdf(text: &str) -> Vec<u8> {
    drawn_pdf(&[inline_image(text)])
}

/// Returns the operators that cover a page with an image of `text`.
pub fn inline_image(text: &str) -> String {
    let hex = String::from_iter(page_image(text, "-jpeg").iter().map(|byte| format!("{byte:02x}")));
    let scan = "BI /W 1275 /H 1650 /CS /RGB /BPC 8 /F [/AHx /DCT] ID";
    format!("q 612 0 0 792 0 0 cm {scan} {hex}> EI Q")
}

/// Renders `text` on a page of 1275 by 1650 pixels. `format` is an option of `pdftoppm`.
pub fn page_image(text: &str, format: &str) -> Vec<u8> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&pdf(&[text])).unwrap();
    Command::new("pdftoppm").args([format, "-r", "150"]).arg(file.path()).output().unwrap().stdout
}

/// Returns a DOCX whose body is `markup`, repeated `times` times.
pub fn docx(markup: &str, times: usize) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("word/document.xml", SimpleFileOptions::default()).unwrap();
    let body = std::iter::repeat_n(markup, times);
    for piece in ["<w:document><w:body>"].into_iter().chain(body).chain(["</w:body></w:document>"]) {
        archive.write_all(piece.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Returns a DOCX that holds only a picture.
pub fn docx_with_picture(png: &[u8]) -> Vec<u8> {
    let body = docx("<w:p><pic:blipFill><a:blip r:embed='a'/></pic:blipFill></w:p>", 1);
    let mut archive = zip::ZipWriter::new_append(Cursor::new(body)).unwrap();
    let links = b"<Relationships><Relationship Id='a' Target='media/a.png'/></Relationships>";
    for (name, bytes) in [("word/_rels/document.xml.rels", &links[..]), ("word/media/a.png", png)] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn build_pdf(contents: &[String], trailer: &str) -> Vec<u8> {
    let kids = String::from_iter((0..contents.len()).map(|page| format!("{} 0 R ", 3 + 2 * page)));
    let font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>";
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 612 792] {font} >>", contents.len()),
    ];
    for content in contents {
        objects.push(format!("<< /Type /Page /Parent 2 0 R /Contents {} 0 R >>", objects.len() + 2));
        objects.push(format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()));
    }
    let mut file = String::from("%PDF-1.4\n");
    let mut offsets = String::from("0000000000 65535 f \n");
    for (index, object) in objects.iter().enumerate() {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
    }
    let size = objects.len() + 1;
    let start = file.len();
    let end = format!("trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{start}\n%%EOF\n");
    format!("{file}xref\n0 {size}\n{offsets}{end}").into()
}
