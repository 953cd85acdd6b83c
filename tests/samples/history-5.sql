PRAGMA application_id = 1146506317;
PRAGMA user_version = 5;
CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL,  -- random; it names the job's lock and drafts, whichever history they come from
        command TEXT NOT NULL,  -- a digest of what was asked for, less the shard; empty for the window's jobs
        shard TEXT NOT NULL,
        batch INTEGER NOT NULL,  -- shared by the shards of one run, which are undone together
        request TEXT NOT NULL,  -- JSON
        created REAL NOT NULL,
        finished INTEGER NOT NULL DEFAULT 0
    , left_out TEXT NOT NULL DEFAULT '[]', checksum INTEGER);
CREATE TABLE pictures (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        path BLOB NOT NULL,  -- absolute, and in bytes, since a name need not be UTF-8
        name TEXT NOT NULL,  -- as it is shown
        place INTEGER NOT NULL,  -- in the order of the scan
        state TEXT NOT NULL DEFAULT 'waiting',
        error TEXT NOT NULL DEFAULT '',
        stamp TEXT NOT NULL DEFAULT '', pixels TEXT NOT NULL DEFAULT '', pages INTEGER NOT NULL DEFAULT 1, checksum INTEGER,  -- the size and time that the file had when the model saw it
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
        details TEXT NOT NULL, checksum INTEGER,  -- JSON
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
    , old_digest BLOB, checksum INTEGER);
CREATE INDEX writes_of_a_job ON writes (job, path);
CREATE INDEX writes_to_a_file ON writes (path);
CREATE TABLE prompts (name TEXT PRIMARY KEY, text TEXT NOT NULL, checksum INTEGER);
CREATE TABLE conversations (
        token TEXT PRIMARY KEY,
        created REAL NOT NULL,
        changed REAL NOT NULL,
        title TEXT NOT NULL,
        name TEXT NOT NULL,  -- of its first picture
        cover TEXT NOT NULL,  -- and that picture's key
        words TEXT NOT NULL,  -- all that can be searched for, without case or accents
        record TEXT NOT NULL  -- JSON
    , checksum INTEGER);
CREATE INDEX conversations_in_order ON conversations (changed);
CREATE TABLE sightings (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        picture TEXT NOT NULL,  -- its key, which is also the name of its copy
        PRIMARY KEY (conversation, picture)
    ) WITHOUT ROWID;
CREATE INDEX sightings_of_a_picture ON sightings (picture);
CREATE TABLE thumbnails (picture TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TABLE own_captions (picture BLOB, length INTEGER, caption BLOB, PRIMARY KEY (picture, caption));
CREATE TABLE own_errors (error BLOB PRIMARY KEY);
CREATE TABLE definitions (name TEXT, checksum INTEGER);
INSERT INTO jobs VALUES (1, 'f2852f3f2ec5c63a', '', '', 1, '{"detail": "auto", "keywords": "[Tiere]\n\tM\u00f6we\n", "model": "", "paths": ["/photos"], "prefix": "", "questions": [{"sampling": {"beams": 1, "choices": [], "length_penalty": 1.0, "max_tokens": 96, "no_repeat_ngram": 0, "repetition_penalty": 1.0, "seed": null, "temperature": 0.0, "top_k": 0, "top_p": 1.0, "whole_sentences": false}, "style": "tags", "text": "List the main objects in this image, separated by commas."}], "recursive": false, "shard": null, "suffix": "", "trigger": ""}', 1.79874204682848715781e+09, 0, '[]', 1640336298);
INSERT INTO jobs VALUES (2, 'a36d2ec6ecdc92e0', '', '', 2, '{"detail": "auto", "is_ratings": true, "model": "", "paths": ["/photos"], "prefix": "", "questions": [{"sampling": {"beams": 1, "choices": [], "length_penalty": 1.0, "max_tokens": 512, "no_repeat_ngram": 0, "repetition_penalty": 1.0, "seed": null, "temperature": 0.0, "top_k": 0, "top_p": 1.0, "whole_sentences": false}, "style": "", "text": "stars"}], "recursive": false, "shard": null, "suffix": "", "trigger": ""}', 1.79874204691544675822e+09, 1, '[]', 1267539356);
INSERT INTO pictures VALUES (1, 1, X'2F70686F746F732F612E706E67', 'a.png', 0, 'done', '', '', '', 1, 2295735247);
INSERT INTO pictures VALUES (2, 2, X'2F70686F746F732F612E706E67', 'a.png', 0, 'done', '', '', '', 1, 2981006991);
INSERT INTO answers VALUES (1, 1, 0, 'Möwe', 0.8, 0, 'end', 0, '{"parents": {"M\u00f6we": ["Tiere"]}}', 1960770896);
INSERT INTO writes VALUES (1, 2, X'2F70686F746F732F612E786D70', X'6F6C64', 0, X'11507A0E2F5E69D5DFA40A62A1BD7B6EE57E6BCD85C67C9B8431B36FFF21C437', 0, NULL, 1197354492);
INSERT INTO definitions VALUES ('jobs', 3639305465);
INSERT INTO definitions VALUES ('sqlite_sequence', 1036504401);
INSERT INTO definitions VALUES ('pictures', 2310856243);
INSERT INTO definitions VALUES ('sqlite_autoindex_pictures_1', 2889680641);
INSERT INTO definitions VALUES ('pictures_in_order', 383847194);
INSERT INTO definitions VALUES ('answers', 2798889639);
INSERT INTO definitions VALUES ('sqlite_autoindex_answers_1', 1546105403);
INSERT INTO definitions VALUES ('answer_words', 810981110);
INSERT INTO definitions VALUES ('answer_words_data', 3155874170);
INSERT INTO definitions VALUES ('answer_words_idx', 2882924157);
INSERT INTO definitions VALUES ('answer_words_docsize', 1727077356);
INSERT INTO definitions VALUES ('answer_words_config', 2834522614);
INSERT INTO definitions VALUES ('answer_added', 1694737900);
INSERT INTO definitions VALUES ('answer_removed', 1321321226);
INSERT INTO definitions VALUES ('answer_changed', 1885614096);
INSERT INTO definitions VALUES ('writes', 3356018929);
INSERT INTO definitions VALUES ('writes_of_a_job', 1794220790);
INSERT INTO definitions VALUES ('writes_to_a_file', 701281340);
INSERT INTO definitions VALUES ('prompts', 4160421465);
INSERT INTO definitions VALUES ('sqlite_autoindex_prompts_1', 3039245207);
INSERT INTO definitions VALUES ('conversations', 2122396818);
INSERT INTO definitions VALUES ('sqlite_autoindex_conversations_1', 956290917);
INSERT INTO definitions VALUES ('conversations_in_order', 2768055017);
INSERT INTO definitions VALUES ('sightings', 156537259);
INSERT INTO definitions VALUES ('sightings_of_a_picture', 3914960444);
INSERT INTO definitions VALUES ('thumbnails', 1744958642);
INSERT INTO definitions VALUES ('sqlite_autoindex_thumbnails_1', 517848821);
INSERT INTO definitions VALUES ('own_captions', 3357412722);
INSERT INTO definitions VALUES ('sqlite_autoindex_own_captions_1', 1636960213);
INSERT INTO definitions VALUES ('own_errors', 3907210258);
INSERT INTO definitions VALUES ('sqlite_autoindex_own_errors_1', 2155697598);
INSERT INTO definitions VALUES ('definitions', 4034736464);
