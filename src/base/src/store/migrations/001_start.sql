-- Switches that must survive a restart. A row's presence means "on".
CREATE TABLE switches (
    name TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- Numbers that tools set, such as the volume.
CREATE TABLE levels (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- One row for each question, typed or spoken. A typed one is written before it is acknowledged.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    request_id TEXT NOT NULL UNIQUE,
    -- Unix milliseconds. Only ever shown: the wall clock may be wrong, so `id` gives the order.
    asked_at INTEGER NOT NULL,
    message TEXT NOT NULL,
    -- NULL until the turn ends; for ever, if the service died first.
    state TEXT CHECK (state IN ('completed', 'cancelled', 'failed')),
    response TEXT NOT NULL DEFAULT '',
    -- A JSON array of evidence entries, without their pictures.
    evidence TEXT NOT NULL DEFAULT '[]',
    error_code TEXT,
    error_message TEXT,
    -- Whether it is part of the conversation: it was completed, or the user cut in on it.
    remembered INTEGER NOT NULL DEFAULT FALSE
) STRICT;

-- What followed the question in a remembered turn. Every call has its result, and of a spoken answer
-- there is only what was heard. A row with neither `calls` nor `call_id` is the user's.
CREATE TABLE turn_messages (
    turn_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    content TEXT NOT NULL,
    -- Of the assistant: a JSON array of {id, name, arguments}.
    calls TEXT,
    -- Of a tool: the call that it answers.
    call_id TEXT,
    PRIMARY KEY (turn_id, position),
    CHECK (calls IS NULL OR call_id IS NULL)
) STRICT;
