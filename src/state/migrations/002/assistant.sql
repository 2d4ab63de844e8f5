-- The default is the preferred one, or else the oldest. Keys are rows of `secrets`.
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    settings TEXT NOT NULL,
    is_preferred INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    agent_id INTEGER NOT NULL REFERENCES saved ON DELETE CASCADE,
    title TEXT NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX conversations_by_agent ON conversations (agent_id, user_id);

CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn TEXT NOT NULL
) STRICT;
CREATE INDEX turns_by_conversation ON turns (conversation_id);

-- Drafts that nobody has accepted yet. An empty name stands for the table itself.
CREATE TABLE generated_descriptions (
    table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    model TEXT NOT NULL,
    PRIMARY KEY (table_id, name)
) STRICT;

-- Such a token works only at /mcp, on that agent's tables.
ALTER TABLE api_tokens ADD COLUMN agent_id INTEGER REFERENCES saved ON DELETE CASCADE;

