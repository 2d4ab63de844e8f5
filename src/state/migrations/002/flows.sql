-- Flows, workflows, metrics, dashboards and agents. Their definitions are rows of `revisions`.
CREATE TABLE saved (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    description TEXT NOT NULL,
    folder TEXT NOT NULL,
    -- Further words that a search finds it by.
    keywords TEXT NOT NULL,
    owner_id INTEGER REFERENCES users,
    revision INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    -- When an admin last handed it over. Its owner answers for whatever was written before that.
    adopted_at INTEGER NOT NULL DEFAULT 0,
    UNIQUE (kind, name)
) STRICT;
CREATE INDEX saved_by_owner ON saved (owner_id);

CREATE TABLE revisions (
    saved_id INTEGER NOT NULL REFERENCES saved ON DELETE CASCADE,
    number INTEGER NOT NULL,
    author_id INTEGER REFERENCES users,
    created_at INTEGER NOT NULL,
    definition TEXT NOT NULL,
    -- The id behind each name in it.
    pins TEXT NOT NULL,
    PRIMARY KEY (saved_id, number)
) STRICT;

-- The highest number is the one in force.
CREATE TABLE publications (
    saved_id INTEGER NOT NULL REFERENCES saved ON DELETE CASCADE,
    number INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    author_id INTEGER REFERENCES users,
    created_at INTEGER NOT NULL,
    note TEXT NOT NULL,
    reports TEXT NOT NULL,
    PRIMARY KEY (saved_id, number)
) STRICT;

CREATE TABLE flows (
    saved_id INTEGER PRIMARY KEY REFERENCES saved ON DELETE CASCADE,
    -- The source columns that its latest revision was designed against.
    expected TEXT,
    -- What its table was last built from, and where each column came from.
    built_from TEXT,
    columns TEXT
) STRICT;

CREATE TABLE query_reports (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    reports TEXT NOT NULL
) STRICT;

-- Results from live connections that are older than this are not shown again.
CREATE TABLE dashboards (
    saved_id INTEGER PRIMARY KEY REFERENCES saved ON DELETE CASCADE,
    refreshed_at INTEGER NOT NULL
) STRICT;

ALTER TABLE saved_queries ADD COLUMN author_id INTEGER REFERENCES users;
UPDATE saved_queries SET author_id = owner_id;

DROP VIEW objects;
CREATE VIEW objects (kind, id, name, owner_id) AS
    SELECT 'table', id, name, owner_id FROM tables WHERE deleted_at IS NULL
    UNION ALL SELECT 'folder', id, name, owner_id FROM folders
    UNION ALL SELECT 'query', id, name, owner_id FROM saved_queries
    UNION ALL SELECT 'connection', id, name, owner_id FROM connections
    UNION ALL SELECT kind, id, name, owner_id FROM saved;

CREATE TRIGGER adopt_saved AFTER UPDATE OF owner_id ON saved BEGIN
    UPDATE saved SET adopted_at = CAST(round(unixepoch('subsec') * 1000) AS INTEGER) WHERE id = new.id;
END;
CREATE TRIGGER rename_flow AFTER UPDATE OF name ON tables BEGIN
    UPDATE OR IGNORE saved SET name = new.name
    WHERE id IN (SELECT from_id FROM lineage WHERE from_kind = 'flow' AND to_kind = 'table' AND to_id = new.id);
END;
CREATE TRIGGER wake_readers AFTER INSERT ON versions BEGIN
    UPDATE schedules SET next_at = new.created_at WHERE timing ->> 'every' = 'source'
        AND (kind, object_id) IN (SELECT to_kind, to_id FROM lineage WHERE from_kind = 'table' AND from_id = new.table_id);
END;
CREATE TRIGGER forget_saved AFTER DELETE ON saved BEGIN
    DELETE FROM schedules WHERE kind = old.kind AND object_id = old.id;
    DELETE FROM grants WHERE kind = old.kind AND object_id = old.id;
    DELETE FROM lineage WHERE (from_kind = old.kind AND from_id = old.id) OR (to_kind = old.kind AND to_id = old.id);
END;
CREATE TRIGGER forget_query_readers AFTER DELETE ON saved_queries BEGIN
    DELETE FROM lineage WHERE from_kind = 'query' AND from_id = old.id;
END;

