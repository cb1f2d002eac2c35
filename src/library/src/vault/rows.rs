//! Reads and writes the vault's database rows.

use std::collections::HashSet;

use base::store::list;
use models::search;
use models::search::{Collection, DiskRoom};
use protocol::status::VaultTotals;
use protocol::{DocumentId, Passage, PassageId, WallTime};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::reader::{self, DocumentFormat};

/// The number of passages that are written or deleted in one transaction.
pub const BATCH_SIZE: u32 = 250;
const SELECT_DOCUMENTS: &str =
    "SELECT id, name, ifnull(true_format, format), bytes, pages, passages, added_at, digest
    FROM vault_documents LEFT JOIN vault_readings ON document_id = id";

/// A file in the vault.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Document {
    /// The document's id.
    #[schema(value_type = i64)]
    pub id: DocumentId,
    /// Its name.
    pub name: String,
    /// Its format.
    pub format: DocumentFormat,
    /// Its size.
    pub bytes: u32,
    /// The number of its pages.
    pub pages: u32,
    /// The number of passages that its text is cut into for searching.
    pub passages: u32,
    /// When it was added.
    #[schema(value_type = String)]
    pub added_at: WallTime,
    /// The file's SHA-256.
    #[serde(rename = "sha256")]
    pub digest: String,
}

/// A passage that matches a search.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct VaultMatch {
    /// The whole passage.
    pub text: String,
    /// The document's name.
    pub document: String,
    /// Its id.
    #[schema(value_type = i64)]
    pub document_id: DocumentId,
    /// The page, counted from 1.
    pub page: u32,
    /// The address of the page's picture, if it can be drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
    #[serde(skip)]
    pub(super) passage_id: PassageId,
}

/// This much is known of a document before it is read.
pub struct UploadInfo {
    pub name: String,
    pub digest: String,
    pub bytes: u32,
}

/// A passage next to a match. It may be on another page.
#[derive(Clone, Serialize)]
pub struct Neighbour {
    text: String,
    page: u32,
}

/// Returns the listed documents that match `clause`, which follows `WHERE`, newest first.
pub fn documents(db: &Connection, clause: &str, values: impl rusqlite::Params) -> Result<Vec<Document>> {
    let select = format!("{SELECT_DOCUMENTS} WHERE is_listed AND {clause} ORDER BY id DESC");
    list(db, &select, values, document_from_row)
}

pub fn digests(db: &Connection) -> Result<HashSet<String>> {
    db.prepare("SELECT digest FROM vault_documents WHERE is_listed")?
        .query_map([], |row| row.get(0))?
        .collect()
}

pub fn totals(db: &Connection) -> Result<VaultTotals> {
    let select = "SELECT count(*), ifnull(sum(pages), 0), ifnull(sum(passages), 0), ifnull(sum(bytes), 0)
        FROM vault_documents WHERE is_listed";
    let (documents, pages, passages, bytes) = db.query_row(select, [], |row| row.try_into())?;
    Ok(VaultTotals { documents, pages, passages, bytes })
}

/// Inserts a document that is not listed yet.
pub fn insert(
    db: &Connection,
    info: &UploadInfo,
    format: DocumentFormat,
    pages: u32,
    passages: u32,
) -> Result<Document> {
    let insert = "INSERT INTO vault_documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, FALSE) RETURNING id";
    let UploadInfo { name, digest, bytes } = info;
    let values = params![digest, name, format.as_first_released(), bytes, pages, passages, WallTime::now()];
    let id = db.query_row(insert, values, |row| row.get(0))?;
    mark_as_read(db, id, format)?;
    db.query_row(&format!("{SELECT_DOCUMENTS} WHERE id = ?"), [id], document_from_row)
}

/// Notes that this release's readers have had the document.
pub fn mark_as_read(db: &Connection, id: DocumentId, format: DocumentFormat) -> Result<()> {
    let insert = "INSERT OR REPLACE INTO vault_readings SELECT id, ?, ? FROM vault_documents WHERE id = ?";
    db.execute(insert, (reader::VERSION, format, id)).map(drop)
}

/// Gives a document the passages of `draft`, which gets the old ones to be purged with.
pub fn swap_passages(db: &Connection, id: DocumentId, draft: &Document) -> Result<()> {
    let swap = "UPDATE vault_passages SET document_id = ?1 + ?2 - document_id WHERE document_id IN (?1, ?2)";
    db.execute(swap, (id, draft.id))?;
    db.execute(
        "UPDATE vault_documents SET pages = ?, passages = ? WHERE id = ?",
        (draft.pages, draft.passages, id),
    )?;
    mark_as_read(db, id, draft.format)
}

/// Appends passages, each with its page number, in order.
pub fn add_passages(db: &Connection, id: DocumentId, passages: &[(u32, String)]) -> Result<()> {
    let mut insert = db.prepare("INSERT INTO vault_passages VALUES (?, ?, ?)")?;
    let texts = passages.iter().map(|(_, text)| text.as_str());
    let added = search::add_all(db, Collection::Vault, texts, protocol::Trust::User, WallTime::now())?;
    added
        .iter()
        .zip(passages)
        .try_for_each(|(passage, (page, _))| insert.execute((passage.id, id, page)).map(drop))
}

/// Makes a search for the document's name find its first passage.
pub fn index_name(db: &Connection, id: DocumentId, name: &str) -> Result<()> {
    let first = "SELECT min(passage_id) FROM vault_passages WHERE document_id = ?";
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    search::add_keywords(db, db.query_row(first, [id], |row| row.get(0))?, stem)
}

pub fn set_listed(db: &Connection, id: DocumentId, is_listed: bool) -> Result<()> {
    db.execute("UPDATE vault_documents SET is_listed = ? WHERE id = ?", (is_listed, id)).map(drop)
}

/// Deletes a batch of the passages of unlisted documents, or all if that is sooner done. Returns whether there are more.
pub fn purge_batch(db: &Connection, room: DiskRoom) -> Result<bool> {
    let select = "SELECT passage_id FROM vault_passages
        WHERE document_id IN (SELECT id FROM vault_documents WHERE NOT is_listed)";
    let mut ids: Vec<PassageId> = list(db, select, [], |row| row.get(0))?;
    let is_done = ids.len() <= BATCH_SIZE as usize || search::is_worth_rebuilding(db, ids.len(), room)?;
    if !is_done {
        ids.truncate(BATCH_SIZE as usize);
    }
    search::remove_all(db, &ids, room)?;
    if is_done {
        db.execute("DELETE FROM vault_documents WHERE NOT is_listed", [])?;
    }
    Ok(!is_done)
}

/// Returns evenly spaced passages from the newest document with this name.
pub fn sample_passages(db: &Connection, name: &str) -> Result<Vec<Passage>> {
    let select = "SELECT min(passage_id) FROM (
            SELECT passage_id, ntile(?) OVER (ORDER BY passage_id) AS part FROM vault_passages
            WHERE document_id = (SELECT max(id) FROM vault_documents WHERE is_listed AND name = ? COLLATE NOCASE)
        ) GROUP BY part ORDER BY part";
    db.prepare(select)?
        .query_map((search::MAX_MATCHES as i64, name), |row| search::get(db, row.get(0)?))?
        .collect()
}

/// Returns `None` if the passage's document is not listed.
pub fn to_match(db: &Connection, Passage { id, text, .. }: Passage) -> Result<Option<VaultMatch>> {
    let select = "SELECT name, id, page, format FROM vault_passages JOIN vault_documents ON id = document_id
        WHERE passage_id = ? AND is_listed";
    let read = |row: &Row<'_>| {
        let (document, document_id, page, format): (_, _, _, DocumentFormat) = row.try_into()?;
        let image_url =
            format.is_renderable().then(|| format!("/api/vault/{document_id}/page?number={page}"));
        Ok(VaultMatch { text, document, document_id, page, image_url, passage_id: id })
    };
    db.query_row(select, [id], read).optional()
}

/// Returns the passages before and after a match.
pub fn neighbours(db: &Connection, found: &VaultMatch) -> Result<[Option<Neighbour>; 2]> {
    let nearest = |side: &str, order: &str| {
        let select = format!(
            "SELECT text, page FROM vault_passages JOIN passages ON id = passage_id
             WHERE document_id = ? AND passage_id {side} ? ORDER BY passage_id {order} LIMIT 1"
        );
        let read = |row: &Row<'_>| Ok(Neighbour { text: row.get(0)?, page: row.get(1)? });
        db.query_row(&select, (found.document_id, found.passage_id), read).optional()
    };
    Ok([nearest("<", "DESC")?, nearest(">", "ASC")?])
}

fn document_from_row(row: &Row<'_>) -> Result<Document> {
    let (id, name, format, bytes, pages, passages, added_at, digest) = row.try_into()?;
    Ok(Document { id, name, format, bytes, pages, passages, added_at, digest })
}
