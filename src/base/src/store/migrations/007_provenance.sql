-- The turns that the chat token asked. It may fetch, steer and cancel only these.
CREATE TABLE ask_only_turns (
    turn_id INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE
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
