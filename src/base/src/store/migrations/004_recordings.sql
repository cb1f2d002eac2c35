-- Times that end in `_ms` are milliseconds from a recording's start, and `end_ms` is exclusive.
CREATE TABLE recordings (
    -- Gives the order, since the wall clock may be wrong.
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    origin TEXT NOT NULL,
    screen TEXT,
    task_id INTEGER,
    -- Unix milliseconds.
    started INTEGER NOT NULL,
    is_open INTEGER NOT NULL DEFAULT TRUE,
    sealed_ms INTEGER NOT NULL DEFAULT 0,
    expected_ms INTEGER,
    -- Advances whenever a span is added or loses its pictures.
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

CREATE TABLE recording_actions (
    recording TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    at_ms INTEGER NOT NULL,
    description TEXT NOT NULL
) STRICT;
CREATE INDEX recording_actions_in_order ON recording_actions (recording, at_ms);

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
    -- Of a failed segment, what the last resort made of it.
    summary TEXT,
    degraded TEXT,
    error TEXT,
    error_category TEXT,
    model_name TEXT,
    source_generation INTEGER NOT NULL,
    -- Unix milliseconds.
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (recording, query_key, modality, start_ms, end_ms)
) STRICT;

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
