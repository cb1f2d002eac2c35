-- An id is never used again, because a model may still hold it.
CREATE TABLE vault_documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Its SHA-256 in hex, which is also the name of its file.
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    format TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    pages INTEGER NOT NULL,
    passages INTEGER NOT NULL,
    -- Unix milliseconds.
    added_at INTEGER NOT NULL,
    -- False while its passages are being written or deleted.
    is_listed INTEGER NOT NULL DEFAULT FALSE
) STRICT;

-- Where each passage of the collection 'vault' stands. Within a document, the ids give their order.
CREATE TABLE vault_passages (
    passage_id INTEGER PRIMARY KEY REFERENCES passages (id) ON DELETE CASCADE,
    document_id INTEGER NOT NULL REFERENCES vault_documents (id),
    page INTEGER NOT NULL
) STRICT;
CREATE INDEX vault_passages_of_document ON vault_passages (document_id);

-- These find the passages that need a vector without reading the vectors of all the others.
CREATE INDEX passages_by_model ON passages (vector_model);
CREATE INDEX passages_without_vector ON passages (id, collection) WHERE vector_model IS NULL;
