-- A bucket, a server folder or a table catalog that has been crawled or mounted.
CREATE TABLE stores (
    connection_id INTEGER PRIMARY KEY REFERENCES connections ON DELETE CASCADE,
    crawled_at INTEGER,
    -- How the files of some folders make tables, where someone has chosen.
    groupings TEXT NOT NULL DEFAULT '{}',
    other_files INTEGER NOT NULL DEFAULT 0,
    mounted INTEGER NOT NULL DEFAULT 1,
    -- The owner for whom it was mounted.
    mounted_by INTEGER,
    folder_id INTEGER REFERENCES folders ON DELETE SET NULL
) STRICT;

CREATE TABLE store_tables (
    connection_id INTEGER NOT NULL REFERENCES connections ON DELETE CASCADE,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    -- Which files it has, what they were found to hold, and how its text is read.
    definition TEXT NOT NULL,
    summary TEXT NOT NULL,
    options TEXT NOT NULL DEFAULT '{}',
    gone INTEGER NOT NULL,
    -- The table that it was mounted as, whether Tarn put that in the trash, and the comments copied to it.
    table_id INTEGER,
    shelved INTEGER NOT NULL DEFAULT 0,
    applied TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (connection_id, name)
) STRICT;
CREATE INDEX store_tables_by_folder ON store_tables (connection_id, folder);

-- Lists of columns, which many files share.
CREATE TABLE store_shapes (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    fields TEXT NOT NULL
) STRICT;

-- What reading one version of a file in one way has shown.
CREATE TABLE store_files (
    connection_id INTEGER NOT NULL REFERENCES connections ON DELETE CASCADE,
    key TEXT NOT NULL,
    recipe TEXT NOT NULL,
    version TEXT NOT NULL,
    shape_id INTEGER NOT NULL,
    facts TEXT NOT NULL,
    PRIMARY KEY (connection_id, key, recipe)
) STRICT, WITHOUT ROWID;
