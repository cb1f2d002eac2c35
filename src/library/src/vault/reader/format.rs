//! Detects a file's format from its content, and from its name only where the content leaves doubt.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use protocol::{impl_sql_enum, word_enum};
use utoipa::ToSchema;

use super::package::Package;
use super::{delimited, sheets};
use crate::vault::DocumentError;

const HEAD_BYTES: u64 = 64 << 10;
/// PDF viewers accept this many other bytes before the signature.
const PDF_LEAD_BYTES: usize = 1024;
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
/// These formats would pass for text, or are common enough to be named in the error.
const UNSUPPORTED_SIGNATURES: [(&[u8], &str); 6] = [
    (b"{\\rtf", "an RTF document"),
    (b"%!PS", "a PostScript document"),
    (b"GIF8", "a GIF picture"),
    (b"II*\0", "a TIFF picture"),
    (b"MM\0*", "a TIFF picture"),
    (b"\x1f\x8b", "a gzip archive"),
];

word_enum! {
    #[derive(ToSchema)]
    pub enum DocumentFormat { Pdf, Docx, Html, Markdown, Text, Png, Jpeg, Xlsx, Xls, Ods, Csv }
}

impl_sql_enum!(DocumentFormat);

impl DocumentFormat {
    pub fn is_renderable(self) -> bool {
        matches!(self, Self::Pdf | Self::Png | Self::Jpeg)
    }

    /// Returns the nearest format that the first release knows.
    pub(in crate::vault) fn as_first_released(self) -> Self {
        if matches!(self, Self::Xlsx | Self::Xls | Self::Ods | Self::Csv) { Self::Text } else { self }
    }

    /// Returns `None` if the file can only be text.
    pub(super) fn detect_binary(file: &Path, name: &str) -> Result<Option<Self>, DocumentError> {
        let mut head = Vec::new();
        open(file)?.take(HEAD_BYTES).read_to_end(&mut head).map_err(DocumentError::internal)?;
        let extension = extension(name);
        let lead = &head[..head.len().min(PDF_LEAD_BYTES)];
        let starts = |signature: &[u8]| head.starts_with(signature);
        if let Some((_, other)) = UNSUPPORTED_SIGNATURES.iter().find(|(signature, _)| starts(signature)) {
            return Err(DocumentError::Unsupported((*other).into()));
        }
        match extension.as_str() {
            _ if starts(b"%PDF-") => Ok(Some(Self::Pdf)),
            _ if starts(b"PK\x03\x04") => Self::detect_package(file).map(Some),
            _ if starts(b"\x89PNG") => Ok(Some(Self::Png)),
            _ if starts(b"\xff\xd8\xff") => Ok(Some(Self::Jpeg)),
            _ if starts(COMPOUND_FILE) => Self::detect_compound_file(file).map(Some),
            "pdf" if contains_bytes(lead, b"%PDF-") => Ok(Some(Self::Pdf)),
            // One cause is a failed download that saved an error page.
            "pdf" | "docx" | "xlsx" | "ods" | "png" | "jpg" | "jpeg" => {
                Err(DocumentError::Damaged(format!("its name ends in .{extension}, but it is no such file")))
            }
            _ => Ok(None),
        }
    }

    fn detect_package(file: &Path) -> Result<Self, DocumentError> {
        let mut package = Package::open(open(file)?)?;
        let names = package.names();
        if names.iter().any(|name| name.starts_with("word/document")) {
            Ok(Self::Docx)
        } else if names.iter().any(|name| name == sheets::WORKBOOK) {
            Ok(Self::Xlsx)
        } else if contains_bytes(&package.markup("mimetype")?, b"opendocument.spreadsheet") {
            Ok(Self::Ods)
        } else {
            Err(DocumentError::Unsupported("a ZIP archive, or an office document of another kind".into()))
        }
    }

    fn detect_compound_file(file: &Path) -> Result<Self, DocumentError> {
        let streams = cfb::CompoundFile::open(open(file)?).map_err(DocumentError::damaged)?;
        if streams.exists("EncryptedPackage") {
            // Office wraps a document with a password in the container of its old formats.
            Err(DocumentError::Encrypted)
        } else if streams.exists("Workbook") || streams.exists("Book") {
            Ok(Self::Xls)
        } else {
            Err(DocumentError::Unsupported("an Office file of the old kind, such as DOC".into()))
        }
    }

    pub(super) fn detect_text(text: &str, name: &str) -> Self {
        let head = text.trim_start();
        let head = head[..head.floor_char_boundary(HEAD_BYTES as usize)].to_ascii_lowercase();
        let is_page = ["<!doctype html", "<html"].iter().any(|start| head.starts_with(start));
        let is_fragment = head.starts_with('<')
            && ["<body", "</p>", "</div>", "</td>"].iter().any(|tag| head.contains(tag));
        match extension(name).as_str() {
            _ if is_page => Self::Html,
            "html" | "htm" | "xhtml" => Self::Html,
            // Markdown may well begin with a tag.
            "md" | "markdown" => Self::Markdown,
            "csv" | "tsv" | "tab" => Self::Csv,
            _ if is_fragment => Self::Html,
            _ if delimited::looks_like_csv(text) => Self::Csv,
            _ => Self::Text,
        }
    }
}

pub fn open(file: &Path) -> Result<BufReader<File>, DocumentError> {
    File::open(file).map(BufReader::new).map_err(DocumentError::internal)
}

pub fn contains_bytes(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

fn extension(name: &str) -> String {
    name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default()
}
