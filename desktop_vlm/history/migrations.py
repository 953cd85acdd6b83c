"""The file's format. Migration N takes it from format N - 1 to N. Add to the list; never change an entry."""

from desktop_vlm.history import checksums

_JOBS = (
    """CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL,  -- random; it names the job's lock and drafts, whichever history they come from
        command TEXT NOT NULL,  -- a digest of what was asked for, less the shard; empty for the window's jobs
        shard TEXT NOT NULL,
        batch INTEGER NOT NULL,  -- shared by the shards of one run, which are undone together
        request TEXT NOT NULL,  -- JSON
        created REAL NOT NULL,
        finished INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE pictures (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        path BLOB NOT NULL,  -- absolute, and in bytes, since a name need not be UTF-8
        name TEXT NOT NULL,  -- as it is shown
        place INTEGER NOT NULL,  -- in the order of the scan
        state TEXT NOT NULL DEFAULT 'waiting',
        error TEXT NOT NULL DEFAULT '',
        stamp TEXT NOT NULL DEFAULT '',  -- the size and time that the file had when the model saw it
        UNIQUE (job, path)
    )""",
    "CREATE INDEX pictures_in_order ON pictures (job, place)",
    """CREATE TABLE answers (
        id INTEGER PRIMARY KEY,
        picture INTEGER NOT NULL REFERENCES pictures ON DELETE CASCADE,
        question INTEGER NOT NULL,  -- its index in the request
        text TEXT NOT NULL,
        confidence REAL NOT NULL,
        doubtful INTEGER NOT NULL,
        stop TEXT NOT NULL,
        edited INTEGER NOT NULL,
        details TEXT NOT NULL,  -- JSON
        UNIQUE (picture, question)
    )""",
    """CREATE VIRTUAL TABLE answer_words USING fts5 (
        text, content = answers, content_rowid = id, tokenize = 'unicode61 remove_diacritics 2'
    )""",
    """CREATE TRIGGER answer_added AFTER INSERT ON answers BEGIN
        INSERT INTO answer_words (rowid, text) VALUES (new.id, new.text);
    END""",
    """CREATE TRIGGER answer_removed AFTER DELETE ON answers BEGIN
        INSERT INTO answer_words (answer_words, rowid, text) VALUES ('delete', old.id, old.text);
    END""",
    """CREATE TRIGGER answer_changed AFTER UPDATE OF text ON answers BEGIN
        INSERT INTO answer_words (answer_words, rowid, text) VALUES ('delete', old.id, old.text);
        INSERT INTO answer_words (rowid, text) VALUES (new.id, new.text);
    END""",
    """CREATE TABLE writes (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        path BLOB NOT NULL,
        old BLOB,  -- NULL if there was no file
        old_time INTEGER NOT NULL,  -- nanoseconds
        new_digest BLOB NOT NULL,
        undone INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX writes_of_a_job ON writes (job, path)",
    "CREATE INDEX writes_to_a_file ON writes (path)",
    # A person's words that went into a picture's sidecars. They outlive their job, so that a later one spares them.
    "CREATE TABLE own_words (picture BLOB NOT NULL, text TEXT NOT NULL, PRIMARY KEY (picture, text)) WITHOUT ROWID",
    "CREATE TABLE prompts (name TEXT PRIMARY KEY, text TEXT NOT NULL)",
)

_CONVERSATIONS = (
    # No full-text index: one would go on holding the words of deleted conversations.
    """CREATE TABLE conversations (
        token TEXT PRIMARY KEY,
        created REAL NOT NULL,
        changed REAL NOT NULL,
        title TEXT NOT NULL,
        name TEXT NOT NULL,  -- of its first picture
        cover TEXT NOT NULL,  -- and that picture's key
        words TEXT NOT NULL,  -- all that can be searched for, without case or accents
        record TEXT NOT NULL  -- JSON
    )""",
    "CREATE INDEX conversations_in_order ON conversations (changed)",
    """CREATE TABLE sightings (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        picture TEXT NOT NULL,  -- its key, which is also the name of its copy
        PRIMARY KEY (conversation, picture)
    ) WITHOUT ROWID""",
    "CREATE INDEX sightings_of_a_picture ON sightings (picture)",
    "CREATE TABLE thumbnails (picture TEXT PRIMARY KEY, jpeg BLOB NOT NULL)",
)

_CHECKED_IN_3 = {
    "jobs": "token, batch, request, created, left_out",
    "pictures": "job, path",
    "answers": "picture, question, text, confidence, doubtful, stop, edited, details",
    "writes": "job, path, old, old_time, old_digest, new_digest, undone",
    "prompts": "name, text",
    "conversations": "token, created, record",
}
_INTEGRITY = (
    "ALTER TABLE jobs ADD COLUMN left_out TEXT NOT NULL DEFAULT '[]'",  # JSON
    "ALTER TABLE pictures ADD COLUMN pixels TEXT NOT NULL DEFAULT ''",  # the key of what the model saw
    "ALTER TABLE pictures ADD COLUMN pages INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE writes ADD COLUMN old_digest BLOB",  # if there is one, `old` holds splices and not the file
    "DELETE FROM writes WHERE undone",  # from here on `undone` says why an entry is set aside: see journal.py
    # These two outlive their jobs, and so hold digests and no words.
    "CREATE TABLE own_captions (picture BLOB, length INTEGER, caption BLOB, PRIMARY KEY (picture, caption))",
    "INSERT INTO own_captions SELECT digest(picture), length(text), digest(picture, CAST(text AS BLOB)) FROM own_words",
    "DROP TABLE own_words",
    "CREATE TABLE own_errors (error BLOB PRIMARY KEY)",  # that we wrote into tables, where people write notes too
    "INSERT OR IGNORE INTO own_errors SELECT digest(CAST(error AS BLOB)) FROM pictures WHERE error != ''",
    "INSERT INTO answer_words (answer_words) VALUES ('rebuild')",  # without the words of forgotten jobs
    "CREATE TABLE definitions (name TEXT, checksum INTEGER)",  # of the entries of sqlite_master
    *(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER" for table in _CHECKED_IN_3),
    *(f"UPDATE {table} SET checksum = {checksums.of(columns)}" for table, columns in _CHECKED_IN_3.items()),
)

# A conversation's record may hold documents, doubts and evidence, which a reader of format 3 would drop in silence.
_DOCUMENTS: tuple[str, ...] = ()

# A job's request may hold a list of keywords, or be for stars, on which a reader of format 4 would fail. It would
# also take a file's own text for the model's answer, and write the pictures that a person has left out.
_KEYWORDS: tuple[str, ...] = ()

MIGRATIONS: tuple[tuple[str, ...], ...] = (_JOBS, _CONVERSATIONS, _INTEGRITY, _DOCUMENTS, _KEYWORDS)
CHECKED = _CHECKED_IN_3  # the columns that each table's checksum covers in the present format
