-- Format 1 of history.sqlite.
PRAGMA application_id = 1146506317;
PRAGMA user_version = 1;
CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL,  -- random; it names the job's lock and drafts, whichever history they come from
        command TEXT NOT NULL,  -- a digest of what was asked for, less the shard; empty for the window's jobs
        shard TEXT NOT NULL,
        batch INTEGER NOT NULL,  -- shared by the shards of one run, which are undone together
        request TEXT NOT NULL,  -- JSON
        created REAL NOT NULL,
        finished INTEGER NOT NULL DEFAULT 0
    );
CREATE TABLE pictures (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        path BLOB NOT NULL,  -- absolute, and in bytes, since a name need not be UTF-8
        name TEXT NOT NULL,  -- as it is shown
        place INTEGER NOT NULL,  -- in the order of the scan
        state TEXT NOT NULL DEFAULT 'waiting',
        error TEXT NOT NULL DEFAULT '',
        stamp TEXT NOT NULL DEFAULT '',  -- the size and time that the file had when the model saw it
        UNIQUE (job, path)
    );
CREATE INDEX pictures_in_order ON pictures (job, place);
CREATE TABLE answers (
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
    );
CREATE VIRTUAL TABLE answer_words USING fts5 (
        text, content = answers, content_rowid = id, tokenize = 'unicode61 remove_diacritics 2'
    );
CREATE TRIGGER answer_added AFTER INSERT ON answers BEGIN
        INSERT INTO answer_words (rowid, text) VALUES (new.id, new.text);
    END;
CREATE TRIGGER answer_removed AFTER DELETE ON answers BEGIN
        INSERT INTO answer_words (answer_words, rowid, text) VALUES ('delete', old.id, old.text);
    END;
CREATE TRIGGER answer_changed AFTER UPDATE OF text ON answers BEGIN
        INSERT INTO answer_words (answer_words, rowid, text) VALUES ('delete', old.id, old.text);
        INSERT INTO answer_words (rowid, text) VALUES (new.id, new.text);
    END;
CREATE TABLE writes (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        path BLOB NOT NULL,
        old BLOB,  -- NULL if there was no file
        old_time INTEGER NOT NULL,  -- nanoseconds
        new_digest BLOB NOT NULL,
        undone INTEGER NOT NULL DEFAULT 0
    );
CREATE INDEX writes_of_a_job ON writes (job, path);
CREATE INDEX writes_to_a_file ON writes (path);
CREATE TABLE own_words (picture BLOB NOT NULL, text TEXT NOT NULL, PRIMARY KEY (picture, text)) WITHOUT ROWID;
CREATE TABLE prompts (name TEXT PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO jobs VALUES (1, 'c48a74543af7bb86', '', '', 1, '{"detail": "auto", "model": "smolvlm-500m", "paths": ["/photos"], "prefix": "", "questions": [{"sampling": {"beams": 1, "choices": [], "length_penalty": 1.0, "max_tokens": 160, "no_repeat_ngram": 0, "repetition_penalty": 1.0, "seed": null, "temperature": 0.0, "top_k": 0, "top_p": 1.0, "whole_sentences": true}, "style": "short", "text": "Describe this image briefly."}, {"sampling": {"beams": 1, "choices": ["yes", "no"], "length_penalty": 1.0, "max_tokens": 512, "no_repeat_ngram": 0, "repetition_penalty": 1.0, "seed": null, "temperature": 0.0, "top_k": 0, "top_p": 1.0, "whole_sentences": false}, "style": "", "text": "A bird?"}], "recursive": false, "shard": null, "suffix": "", "trigger": "ohwx"}', 1.79821587724037933349e+09, 1);
INSERT INTO pictures VALUES (1, 1, X'2F70686F746F732F612E706E67', '/photos/a.png', 0, 'done', '', '268 1798215877199446493');
INSERT INTO pictures VALUES (2, 1, X'2F70686F746F732F622E706E67', '/photos/b.png', 1, 'done', '', '268 1798215877204507130');
INSERT INTO pictures VALUES (3, 1, X'2F70686F746F732F6261642E706E67', '/photos/bad.png', 2, 'failed', '/photos/bad.png is empty (0 bytes). Save or copy it again.', '');
INSERT INTO answers VALUES (1, 1, 0, 'ohwx, A photo of a.', 0.5, 0, 'end', 0, '{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}');
INSERT INTO answers VALUES (2, 1, 1, 'yes', 0.5, 0, 'end', 0, '{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}');
INSERT INTO answers VALUES (3, 2, 0, 'A grey héron.', 1.0, 0, 'end', 1, '{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}');
INSERT INTO answers VALUES (4, 2, 1, 'yes', 0.5, 0, 'end', 0, '{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}');
INSERT INTO writes VALUES (1, 1, X'2F70686F746F732F612E747874', X'6D696E65', 1798215877204756467, X'A705847F685EA2FBE03C8778ACD24E27B9E219823BE52F0B6189F224FF3A1908', 0);
INSERT INTO writes VALUES (2, 1, X'2F70686F746F732F622E747874', NULL, 0, X'E62866BC748768F6C7B634B6EC5AF45F29D0F2B3ADB9C9491CB7649F7DD62A82', 0);
INSERT INTO own_words VALUES (X'2F70686F746F732F622E706E67', 'A grey héron.');
INSERT INTO prompts VALUES ('birds', 'Name the bird.');
