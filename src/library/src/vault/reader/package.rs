//! Unpacks the parts of an office document's ZIP archive, up to a limit.

use std::collections::HashMap;
use std::io::{Read, Seek};

use zip::ZipArchive;
use zip::result::ZipError;

use super::MAX_TEXT_BYTES;
use super::xml::{self, Element};
use crate::vault::DocumentError;

/// The limit on all markup together. Word writes about ten bytes of it for each byte of text.
const MAX_MARKUP_BYTES: u64 = 8 * MAX_TEXT_BYTES as u64;
const MAX_PICTURE_BYTES: u64 = 32 << 20;

/// The names of the parts that one part refers to, by their ids.
pub type Relationships = HashMap<String, String>;

pub struct Package<R> {
    archive: ZipArchive<R>,
    markup_bytes_left: u64,
}

impl<R: Read + Seek> Package<R> {
    pub fn open(file: R) -> Result<Self, DocumentError> {
        let archive =
            ZipArchive::new(file).map_err(|_| DocumentError::damaged("it is not a whole ZIP archive"))?;
        Ok(Self { archive, markup_bytes_left: MAX_MARKUP_BYTES })
    }

    pub fn names(&self) -> Vec<String> {
        self.archive.file_names().flatten().map(String::from).collect()
    }

    /// A part that does not exist is empty.
    pub fn markup(&mut self, name: &str) -> Result<Vec<u8>, DocumentError> {
        let markup = self.unpack(name, self.markup_bytes_left)?;
        self.markup_bytes_left -= markup.len() as u64;
        Ok(markup)
    }

    pub fn elements(&mut self, name: &str) -> Result<Vec<Element>, DocumentError> {
        xml::parse(&self.markup(name)?)
    }

    pub fn picture(&mut self, name: &str) -> Option<Vec<u8>> {
        self.unpack(name, MAX_PICTURE_BYTES).ok()
    }

    /// A target is only ever looked up in the archive, so a link to a file or a URL leads nowhere.
    pub fn relationships(&mut self, name: &str) -> Result<Relationships, DocumentError> {
        let (folder, file) = name.rsplit_once('/').unwrap_or_default();
        let entry = |element: &Element| {
            let target = element.attribute("Target")?;
            let inside = target.strip_prefix('/').or(target.strip_prefix("../"));
            let part = inside.map_or_else(|| format!("{folder}/{target}"), String::from);
            Some((element.attribute("Id")?.into(), part))
        };
        Ok(self.elements(&format!("{folder}/_rels/{file}.rels"))?.iter().filter_map(entry).collect())
    }

    fn unpack(&mut self, name: &str, max_bytes: u64) -> Result<Vec<u8>, DocumentError> {
        let part = match self.archive.by_name(name) {
            Ok(part) if part.size() > max_bytes => return Err(DocumentError::TooMuchText),
            Ok(part) => part,
            Err(ZipError::FileNotFound) => return Ok(Vec::new()),
            Err(ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED)) => {
                return Err(DocumentError::Encrypted);
            }
            Err(other) => return Err(DocumentError::damaged(other)),
        };
        // The stated size may be false. The byte beyond it is asked for because the checksum is tested at the end.
        let size = part.size();
        let mut bytes = Vec::with_capacity(size as usize + 1);
        part.take(size + 1).read_to_end(&mut bytes).map_err(DocumentError::damaged)?;
        bytes.truncate(size as usize);
        Ok(bytes)
    }
}

#[cfg(any(test, feature = "testing"))]
pub fn pack(parts: &[(&str, &[u8])]) -> std::io::Cursor<Vec<u8>> {
    use std::io::Write;

    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut archive = zip::ZipWriter::new(std::io::Cursor::default());
    for (name, bytes) in parts {
        archive.start_file(*name, options).expect("the names differ");
        archive.write_all(bytes).expect("a vector grows");
    }
    archive.finish().expect("a vector grows")
}
