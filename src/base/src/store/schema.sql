-- The whole database as it is today. The service builds it from `migrations/`, and a test holds the two to
-- each other. compat.rs says which changes a migration may make.
--
-- Times are Unix milliseconds unless a comment says otherwise. The wall clock may be wrong, so ids give the order.

-- The box
-- =======

-- A release that knows this many migrations may use the file, whatever has been added since.
CREATE TABLE compatibility (
    oldest_schema INTEGER NOT NULL
) STRICT;
INSERT INTO compatibility VALUES (5);

-- Switches that must survive a restart. A row's presence means "on".
CREATE TABLE switches (
    name TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- Numbers that must survive a restart: the volume, and the highest id of a deleted task.
CREATE TABLE levels (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The conversation
-- ================

-- One row for each question, typed or spoken. A typed one is written before it is acknowledged.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    request_id TEXT NOT NULL UNIQUE,
    asked_at INTEGER NOT NULL,
    message TEXT NOT NULL,
    -- NULL until the turn ends; for ever, if the service died first.
    state TEXT CHECK (state IN ('completed', 'cancelled', 'failed')),
    response TEXT NOT NULL DEFAULT '',
    -- A JSON array of evidence entries, without their images.
    evidence TEXT NOT NULL DEFAULT '[]',
    error_code TEXT,
    error_message TEXT,
    -- Whether it is part of the conversation: it was completed, or ended by a barge-in.
    remembered INTEGER NOT NULL DEFAULT FALSE,
    -- Whether it has left the model's window, and is among the passages.
    is_archived INTEGER NOT NULL DEFAULT FALSE
) STRICT;
CREATE INDEX turns_recent ON turns (id) WHERE remembered AND NOT is_archived;

-- The turns that the chat token asked. It may fetch, steer and cancel only these.
CREATE TABLE ask_only_turns (
    turn_id INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE
) STRICT;

-- What was added to a question while it was being answered. Each steer begins with an empty line.
CREATE TABLE turn_steers (
    turn_id INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;

-- What followed the question in a remembered turn. Every call has its result, and of a spoken answer
-- there is only what was heard. A row with neither `calls` nor `call_id` is the user's.
CREATE TABLE turn_messages (
    turn_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    content TEXT NOT NULL,
    -- The assistant's calls, as a JSON array of {id, name, arguments}.
    calls TEXT,
    -- The call that a tool's result answers.
    call_id TEXT,
    PRIMARY KEY (turn_id, position),
    CHECK (calls IS NULL OR call_id IS NULL)
) STRICT;

-- Tasks
-- =====

-- One row for each task that was ever created.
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

-- A task's episode: one row for each tool call. Only an action has JPEG images.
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

-- When each step of an episode was stored.
CREATE TABLE task_step_times (
    step_id INTEGER PRIMARY KEY REFERENCES task_steps (id) ON DELETE CASCADE,
    time INTEGER NOT NULL
) STRICT;

-- What happened to a task between its steps.
CREATE TABLE task_notes (
    id INTEGER PRIMARY KEY,
    task_id INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    -- The id of the task's latest step at that time, or 0.
    after_step INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX task_notes_of_task ON task_notes (task_id);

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

-- Provenance
-- ==========

-- Where the words of a turn, a task's step or a message of the background agent came from. Each has one
-- or more rows. The least trusted row counts; a row may also name a span of the screen or a task.
CREATE TABLE turn_provenance (
    owner INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    trust TEXT NOT NULL CHECK (trust IN ('user', 'screen')),
    began INTEGER,
    ended INTEGER,
    task_id INTEGER
) STRICT;
CREATE INDEX turn_provenance_of_owner ON turn_provenance (owner);

CREATE TABLE step_provenance (
    owner INTEGER NOT NULL REFERENCES task_steps (id) ON DELETE CASCADE,
    trust TEXT NOT NULL CHECK (trust IN ('user', 'screen')),
    began INTEGER,
    ended INTEGER,
    task_id INTEGER
) STRICT;
CREATE INDEX step_provenance_of_owner ON step_provenance (owner);

CREATE TABLE backend_provenance (
    owner INTEGER NOT NULL REFERENCES backend_messages (position) ON DELETE CASCADE,
    trust TEXT NOT NULL CHECK (trust IN ('user', 'screen')),
    began INTEGER,
    ended INTEGER,
    task_id INTEGER
) STRICT;
CREATE INDEX backend_provenance_of_owner ON backend_provenance (owner);

-- The same for a memory or an archived turn, and for a goal. What the user wrote has no rows.
CREATE TABLE passage_provenance (
    owner INTEGER NOT NULL REFERENCES passages (id) ON DELETE CASCADE,
    trust TEXT NOT NULL CHECK (trust IN ('user', 'screen')),
    began INTEGER,
    ended INTEGER,
    task_id INTEGER
) STRICT;
CREATE INDEX passage_provenance_of_owner ON passage_provenance (owner);

CREATE TABLE goal_provenance (
    owner INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    trust TEXT NOT NULL CHECK (trust IN ('user', 'screen')),
    began INTEGER,
    ended INTEGER,
    task_id INTEGER
) STRICT;
CREATE INDEX goal_provenance_of_owner ON goal_provenance (owner);

-- The turns and steps whose results have yet to expire. One from before this table counts from `upgraded_at`.
CREATE TABLE expiring_turns (
    owner INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    upgraded_at INTEGER
) STRICT;

CREATE TABLE expiring_steps (
    owner INTEGER PRIMARY KEY REFERENCES task_steps (id) ON DELETE CASCADE,
    upgraded_at INTEGER
) STRICT;

-- Memories, archived turns and documents
-- ======================================

-- Searchable text. An id is never used again, because a model may still hold it.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection TEXT NOT NULL,
    text TEXT NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('user', 'screen')),
    saved_at INTEGER NOT NULL,
    -- Little-endian floats, and the model that made them.
    vector BLOB,
    vector_model TEXT
) STRICT;
CREATE INDEX passages_of_collection ON passages (collection);
-- This finds a memory that has been saved before, and keeps no copy of its text.
CREATE INDEX passages_by_length ON passages (collection, length(text));

-- The words of each passage, by its id. CJK characters go in with spaces between them.
CREATE VIRTUAL TABLE passage_words USING fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO passage_words (passage_words, rank) VALUES ('secure-delete', 1);

-- These find the passages that need a vector without reading the vectors of all the others.
CREATE INDEX passages_by_model ON passages (vector_model);
CREATE INDEX passages_without_vector ON passages (id, collection) WHERE vector_model IS NULL;

-- The files in the vault. An id is never used again, because a model may still hold it.
CREATE TABLE vault_documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Its SHA-256 in hex, which is also the name of its file.
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    format TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    pages INTEGER NOT NULL,
    passages INTEGER NOT NULL,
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

-- The readers that made a document's passages. A document without a row, or with an older version, is read again.
CREATE TABLE vault_readings (
    document_id INTEGER PRIMARY KEY REFERENCES vault_documents (id) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    -- `vault_documents` has 'text' for a format that the first release does not know.
    true_format TEXT NOT NULL
) STRICT;

-- The timeline and watches
-- ========================

-- Each line of text that the timeline has seen, once. It has the id of the sighting that brought it.
CREATE TABLE timeline_texts (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL
) STRICT;

-- Each occurrence: a span for which a text was on a screen. There are millions, so what is usual is NULL, which takes no room.
CREATE TABLE timeline_sightings (
    id INTEGER PRIMARY KEY,
    -- The text's id, if an earlier sighting brought it.
    repeats INTEGER,
    other_screen TEXT,
    began INTEGER NOT NULL,
    -- NULL while it is still there.
    lasted INTEGER,
    -- x, y, width and height, 14 bits each from the lowest up.
    place INTEGER NOT NULL,
    text_id INTEGER AS (coalesce(repeats, id)),
    screen TEXT AS (coalesce(other_screen, 'main'))
) STRICT;
CREATE INDEX timeline_sightings_by_time ON timeline_sightings (began);
CREATE INDEX timeline_sightings_of_text ON timeline_sightings (repeats) WHERE repeats NOTNULL;
-- Whatever else was visible at some time began at most ten minutes before it.
CREATE INDEX timeline_sightings_long ON timeline_sightings (began, lasted) WHERE lasted IS NULL OR lasted > 600000;
-- These few let that index be searched only six hours back.
CREATE INDEX timeline_sightings_longest ON timeline_sightings (began, lasted) WHERE lasted IS NULL OR lasted > 21600000;

-- The window that was in front when the sightings with these ids began.
CREATE TABLE timeline_windows (
    first INTEGER PRIMARY KEY,
    last INTEGER NOT NULL,
    app TEXT NOT NULL,
    title TEXT NOT NULL
) STRICT;
CREATE TRIGGER timeline_window_unseen AFTER DELETE ON timeline_sightings
BEGIN
    DELETE FROM timeline_windows WHERE first = (SELECT max(first) FROM timeline_windows WHERE first <= old.id)
    AND NOT EXISTS (SELECT 1 FROM timeline_sightings WHERE id BETWEEN first AND last);
END;

-- The terms of each text, by its id, and one more made from its checksum, to find the very text again by.
-- The table keeps no copy of them, so a row is deleted by giving them again.
CREATE VIRTUAL TABLE timeline_index USING fts5 (terms, content = '', detail = none, columnsize = 0, tokenize = ascii);
INSERT INTO timeline_index (timeline_index, rank) VALUES ('secure-delete', 1);

-- The terms in that index, where misspellings of a query can be tried by the hundred.
CREATE TABLE timeline_terms (
    term TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- The sign of each number of a text's vector, eight to a byte.
CREATE TABLE timeline_vectors (
    text_id INTEGER PRIMARY KEY REFERENCES timeline_texts (id) ON DELETE CASCADE,
    signs BLOB NOT NULL
) STRICT;

-- The frames that `timeline.store_frames` keeps.
CREATE TABLE timeline_frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    screen TEXT NOT NULL,
    at INTEGER NOT NULL,
    jpeg BLOB NOT NULL
) STRICT;
CREATE INDEX timeline_frames_by_time ON timeline_frames (at);

-- The triggers below keep these totals, since measuring the tables would read them whole. `bytes` allows for the indexes.
CREATE TABLE timeline_totals (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    texts INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    vector_model TEXT
) STRICT;
INSERT INTO timeline_totals VALUES (1, 0, 0, NULL);

CREATE TRIGGER timeline_text_added AFTER INSERT ON timeline_texts
BEGIN UPDATE timeline_totals SET texts = texts + 1, bytes = bytes + 10 + octet_length(new.text) * 3 / 2; END;
CREATE TRIGGER timeline_text_deleted AFTER DELETE ON timeline_texts
BEGIN UPDATE timeline_totals SET texts = texts - 1, bytes = bytes - 10 - octet_length(old.text) * 3 / 2; END;
CREATE TRIGGER timeline_sighting_added AFTER INSERT ON timeline_sightings
BEGIN UPDATE timeline_totals SET bytes = bytes + 50; END;
CREATE TRIGGER timeline_sighting_deleted AFTER DELETE ON timeline_sightings
BEGIN UPDATE timeline_totals SET bytes = bytes - 50; END;
CREATE TRIGGER timeline_window_added AFTER INSERT ON timeline_windows
BEGIN UPDATE timeline_totals SET bytes = bytes + 15 + octet_length(new.app || new.title); END;
CREATE TRIGGER timeline_window_deleted AFTER DELETE ON timeline_windows
BEGIN UPDATE timeline_totals SET bytes = bytes - 15 - octet_length(old.app || old.title); END;
CREATE TRIGGER timeline_vector_added AFTER INSERT ON timeline_vectors
BEGIN UPDATE timeline_totals SET bytes = bytes + 10 + length(new.signs); END;
CREATE TRIGGER timeline_vector_deleted AFTER DELETE ON timeline_vectors
BEGIN UPDATE timeline_totals SET bytes = bytes - 10 - length(old.signs); END;
CREATE TRIGGER timeline_frame_added AFTER INSERT ON timeline_frames
BEGIN UPDATE timeline_totals SET bytes = bytes + length(new.jpeg); END;
CREATE TRIGGER timeline_frame_deleted AFTER DELETE ON timeline_frames
BEGIN UPDATE timeline_totals SET bytes = bytes - length(old.jpeg); END;

-- The conditions that the user is waiting for.
CREATE TABLE watches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- JSON: what to watch for, and what to do then.
    terms TEXT NOT NULL,
    -- Whether it fires when its condition next holds.
    is_armed INTEGER NOT NULL
) STRICT;

-- What a watch of schema 6 cannot have in its terms. `image` is Base64, and `region` is JSON.
CREATE TABLE watch_details (
    watch INTEGER PRIMARY KEY REFERENCES watches (id) ON DELETE CASCADE,
    regex TEXT,
    image TEXT,
    region TEXT
) STRICT;

-- The latest times that a watch has fired. They outlast it.
CREATE TABLE watch_firings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    watch INTEGER NOT NULL,
    screen TEXT NOT NULL,
    description TEXT NOT NULL,
    -- The time of the frame, on the capture clock and on the wall clock.
    at INTEGER NOT NULL,
    time INTEGER NOT NULL,
    -- The phrases that matched, and their place as JSON.
    text TEXT,
    region TEXT NOT NULL,
    -- Why its clip was not saved, or its webhook not reached.
    error TEXT,
    -- The latest have a JPEG of the screen. Its text is here so that forgetting a text finds it.
    image_text TEXT,
    image BLOB
) STRICT;

-- Clips and recordings
-- ====================

-- The span of each saved clip, from its first frame to its last.
CREATE TABLE clip_spans (
    name TEXT PRIMARY KEY,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Times that end in `_ms` are milliseconds from a recording's start, and `end_ms` is exclusive.
CREATE TABLE recordings (
    -- This gives the order, since the wall clock may be wrong.
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    origin TEXT NOT NULL,
    screen TEXT,
    task_id INTEGER,
    started INTEGER NOT NULL,
    is_open INTEGER NOT NULL DEFAULT TRUE,
    sealed_ms INTEGER NOT NULL DEFAULT 0,
    expected_ms INTEGER,
    -- Advances whenever a span is added or loses its frames.
    generation INTEGER NOT NULL DEFAULT 0,
    -- How often a part of it has been forgotten.
    erasures INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,
    has_audio INTEGER NOT NULL DEFAULT FALSE,
    note TEXT
) STRICT;

-- A recording's spans lie end to end, from 0 to its `sealed_ms`. Each is a segment's file, unless
-- `missing` says why there is none.
CREATE TABLE recording_spans (
    id INTEGER PRIMARY KEY,
    recording TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    -- Unix milliseconds of its start, by the clock as it stood then.
    time INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    missing TEXT,
    UNIQUE (recording, start_ms)
) STRICT;
CREATE INDEX recording_segments ON recording_spans (id) WHERE missing IS NULL;

-- Why a span is missing, where its `missing` cannot say: that column keeps to the words of schema 6.
CREATE TABLE recording_gap_causes (
    span INTEGER PRIMARY KEY REFERENCES recording_spans (id) ON DELETE CASCADE,
    reason TEXT NOT NULL,
    -- The phrase of the deny list, which is a setting and not the screen's text.
    phrase TEXT
) STRICT;

-- What was left out of a saved clip, as JSON.
CREATE TABLE clip_omissions (
    name TEXT PRIMARY KEY REFERENCES clip_spans (name) ON DELETE CASCADE,
    left_out TEXT NOT NULL
) STRICT;

-- The keyboard and pointer actions that were sent during a recording.
CREATE TABLE recording_actions (
    recording TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    at_ms INTEGER NOT NULL,
    description TEXT NOT NULL
) STRICT;
CREATE INDEX recording_actions_in_order ON recording_actions (recording, at_ms);

-- Analysis of recordings
-- ======================

-- One question put to one interval.
CREATE TABLE analysis_segments (
    id INTEGER PRIMARY KEY,
    recording TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    query_key TEXT NOT NULL,
    query_text TEXT NOT NULL,
    modality TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('running', 'succeeded', 'retryable_failed', 'permanent_failed')),
    lease_owner TEXT,
    -- When its lease ends or ended, on the capture clock. Each start of the service clears it.
    lease_expires_at INTEGER,
    attempt_count INTEGER NOT NULL,
    -- Whether it failed in a way that its halves may not.
    is_split INTEGER NOT NULL DEFAULT FALSE,
    -- The summary. For a failed segment it comes from the fallback that `degraded` names.
    summary TEXT,
    degraded TEXT,
    error TEXT,
    error_category TEXT,
    model_name TEXT,
    source_generation INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (recording, query_key, modality, start_ms, end_ms)
) STRICT;

-- What a model found in one interval.
CREATE TABLE analysis_observations (
    -- A hash of what it says, so that storing it twice stores it once.
    id TEXT PRIMARY KEY,
    segment INTEGER NOT NULL REFERENCES analysis_segments (id) ON DELETE CASCADE,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    summary TEXT NOT NULL,
    confidence REAL,
    is_degraded INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX analysis_observations_of_segment ON analysis_observations (segment);

-- The JPEG that an observation rests on. It outlives the eviction of its video.
CREATE TABLE analysis_evidence (
    observation TEXT NOT NULL UNIQUE REFERENCES analysis_observations (id) ON DELETE CASCADE,
    picture BLOB NOT NULL
) STRICT;

-- What a model made of several segments' summaries, by a hash of all that it was told.
CREATE TABLE analysis_answers (
    recording TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    answer TEXT NOT NULL,
    PRIMARY KEY (recording, key)
) STRICT;
