CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    goal TEXT NOT NULL,
    revision INTEGER NOT NULL,
    -- JSON: where the task stands, with its result or what it waits for.
    phase TEXT NOT NULL,
    -- Whether the user is yet to hear of that phase.
    has_news INTEGER NOT NULL,
    has_ended INTEGER NOT NULL
) STRICT;
CREATE INDEX tasks_outstanding ON tasks (id) WHERE has_news OR NOT has_ended;

-- A task's episode: one row for each tool call. The pictures are JPEG, of actions only.
CREATE TABLE task_steps (
    id INTEGER PRIMARY KEY,
    task_id INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    -- Milliseconds on the capture clock of the service that ran it.
    at INTEGER NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    result TEXT NOT NULL,
    before BLOB,
    after BLOB
) STRICT;
CREATE INDEX task_steps_of_task ON task_steps (task_id);

-- The background agent's one context, in order. The columns are those of `turn_messages`.
CREATE TABLE backend_messages (
    position INTEGER PRIMARY KEY,
    content TEXT NOT NULL,
    calls TEXT,
    call_id TEXT,
    CHECK (calls IS NULL OR call_id IS NULL)
) STRICT;

-- The run that last had that context, unless it ended. A row that is not paused and is found at
-- the start of a run belongs to a service that died.
CREATE TABLE backend_run (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    task_id INTEGER NOT NULL,
    is_paused INTEGER NOT NULL
) STRICT;

-- Everything that was sent to the computer, written before it was sent. Secret text is left out.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    -- Milliseconds on the capture clock, and Unix milliseconds.
    at INTEGER NOT NULL,
    time INTEGER NOT NULL,
    task_id INTEGER,
    description TEXT NOT NULL
) STRICT;

-- Searchable text. An id is never used again, because a model may still hold it.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection TEXT NOT NULL,
    text TEXT NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('user', 'screen')),
    -- Unix milliseconds.
    saved_at INTEGER NOT NULL,
    -- Little-endian floats, and the model that made them.
    vector BLOB,
    vector_model TEXT
) STRICT;
CREATE INDEX passages_of_collection ON passages (collection);

-- By passage id. CJK characters go in with spaces between them.
CREATE VIRTUAL TABLE passage_words USING fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO passage_words (passage_words, rank) VALUES ('secure-delete', 1);

-- Whether it has left the model's window, and is among the passages.
ALTER TABLE turns ADD COLUMN is_archived INTEGER NOT NULL DEFAULT FALSE;
CREATE INDEX turns_recent ON turns (id) WHERE remembered AND NOT is_archived;
