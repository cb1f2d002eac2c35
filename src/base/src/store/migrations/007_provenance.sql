-- The turns that the chat token asked. It may fetch, steer and cancel only these.
CREATE TABLE ask_only_turns (
    turn_id INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE
) STRICT;

-- What was added to a question while it was being answered. Each steer begins with an empty line.
CREATE TABLE turn_steers (
    turn_id INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;

-- Why a span is missing, where its `missing` cannot say: that column keeps to the words of schema 6.
CREATE TABLE recording_gap_causes (
    span INTEGER PRIMARY KEY REFERENCES recording_spans (id) ON DELETE CASCADE,
    reason TEXT NOT NULL,
    -- The phrase of the deny list, which is a setting and not the screen's text.
    phrase TEXT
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

-- What was left out of a saved clip, as JSON.
CREATE TABLE clip_omissions (
    name TEXT PRIMARY KEY REFERENCES clip_spans (name) ON DELETE CASCADE,
    left_out TEXT NOT NULL
) STRICT;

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

-- The readers that made a document's passages. A document without a row, or with an older version, is read again.
CREATE TABLE vault_readings (
    document_id INTEGER PRIMARY KEY REFERENCES vault_documents (id) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    -- `vault_documents` has 'text' for a format that the first release does not know.
    true_format TEXT NOT NULL
) STRICT;

-- This finds a memory that has been saved before, and keeps no copy of its text.
CREATE INDEX passages_by_length ON passages (collection, length(text));

-- With `lasted` in it, finding what was showing reads no row that had ended. Older releases use it by its name.
DROP INDEX timeline_sightings_long;
CREATE INDEX timeline_sightings_long ON timeline_sightings (began, lasted) WHERE lasted IS NULL OR lasted > 600000;
-- With the few that lasted over six hours in here, that index is searched only so far back.
CREATE INDEX timeline_sightings_longest ON timeline_sightings (began, lasted) WHERE lasted IS NULL OR lasted > 21600000;
