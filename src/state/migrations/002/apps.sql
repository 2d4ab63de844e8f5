-- What an app offers, and what was chosen. A stream's mark is in the settings of its table's version.
CREATE TABLE streams (
    connection_id INTEGER NOT NULL REFERENCES connections ON DELETE CASCADE,
    -- The app's own id, which outlasts a change of name.
    id TEXT NOT NULL,
    position INTEGER NOT NULL,
    description TEXT NOT NULL,
    offered INTEGER NOT NULL,
    -- NULL until someone chooses. While it is so for all of a connection's streams, all are synced.
    chosen INTEGER,
    left_out TEXT NOT NULL DEFAULT '[]',
    -- Counts the requests to start over that no pass has answered yet.
    start_over INTEGER NOT NULL DEFAULT 0,
    table_id INTEGER REFERENCES tables ON DELETE SET NULL,
    result TEXT,
    PRIMARY KEY (connection_id, id)
) STRICT;
CREATE INDEX streams_by_table ON streams (table_id);

ALTER TABLE notices ADD COLUMN restore_version INTEGER;
