-- A release that knows this many migrations may use the file, whatever has been added since.
CREATE TABLE compatibility (
    oldest_schema INTEGER NOT NULL
) STRICT;
INSERT INTO compatibility VALUES (5);
