-- Times are Unix milliseconds.

-- Each line of text that the timeline has seen, once. It has the id of the sighting that brought it.
CREATE TABLE timeline_texts (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL
) STRICT;

-- Each stretch for which a text was on a screen. There are millions, so what is usual is NULL, which takes no room.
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
CREATE INDEX timeline_sightings_long ON timeline_sightings (began) WHERE lasted IS NULL OR lasted > 600000;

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

-- By text id: its terms, and one more made from its checksum, to find the very text again by.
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

CREATE TABLE timeline_frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    screen TEXT NOT NULL,
    at INTEGER NOT NULL,
    jpeg BLOB NOT NULL
) STRICT;
CREATE INDEX timeline_frames_by_time ON timeline_frames (at);

-- Kept by the triggers below, since measuring the tables would read them whole. `bytes` allows for the indexes.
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

CREATE TABLE watches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- JSON: what to watch for, and what to do then.
    terms TEXT NOT NULL,
    -- Whether it fires when its condition next holds.
    is_armed INTEGER NOT NULL
) STRICT;

-- When each step of an episode was stored. Steps from before this table have no row.
CREATE TABLE task_step_times (
    step_id INTEGER PRIMARY KEY REFERENCES task_steps (id) ON DELETE CASCADE,
    time INTEGER NOT NULL
) STRICT;

-- From the first frame of each saved clip to its last. Clips from before this table have no row.
CREATE TABLE clip_spans (
    name TEXT PRIMARY KEY,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
