PRAGMA application_id = 1146506317;
PRAGMA user_version = 3;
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
CREATE TABLE writes (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        path BLOB NOT NULL,
        old BLOB,  -- NULL if there was no file
        old_time INTEGER NOT NULL,  -- nanoseconds
        new_digest BLOB NOT NULL,
        undone INTEGER NOT NULL DEFAULT 0
    , old_digest BLOB, checksum INTEGER);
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
CREATE TABLE sightings (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        picture TEXT NOT NULL,  -- its key, which is also the name of its copy
        PRIMARY KEY (conversation, picture)
    ) WITHOUT ROWID;
CREATE TABLE thumbnails (picture TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TABLE own_captions (picture BLOB, length INTEGER, caption BLOB, PRIMARY KEY (picture, caption));
CREATE TABLE own_errors (error BLOB PRIMARY KEY);
CREATE TABLE definitions (name TEXT, checksum INTEGER);
CREATE VIRTUAL TABLE answer_words USING fts5 (
        text, content = answers, content_rowid = id, tokenize = 'unicode61 remove_diacritics 2'
    );
CREATE INDEX pictures_in_order ON pictures (job, place);
CREATE INDEX writes_of_a_job ON writes (job, path);
CREATE INDEX writes_to_a_file ON writes (path);
CREATE INDEX conversations_in_order ON conversations (changed);
CREATE INDEX sightings_of_a_picture ON sightings (picture);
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
INSERT INTO jobs VALUES(1,'c48a74543af7bb86','','',1,'{"detail": "auto", "model": "smolvlm-500m", "paths": ["/photos"], "prefix": "", "questions": [{"sampling": {"beams": 1, "choices": [], "length_penalty": 1.0, "max_tokens": 160, "no_repeat_ngram": 0, "repetition_penalty": 1.0, "seed": null, "temperature": 0.0, "top_k": 0, "top_p": 1.0, "whole_sentences": true}, "style": "short", "text": "Describe this image briefly."}, {"sampling": {"beams": 1, "choices": ["yes", "no"], "length_penalty": 1.0, "max_tokens": 512, "no_repeat_ngram": 0, "repetition_penalty": 1.0, "seed": null, "temperature": 0.0, "top_k": 0, "top_p": 1.0, "whole_sentences": false}, "style": "", "text": "A bird?"}], "recursive": false, "shard": null, "suffix": "", "trigger": "ohwx"}',1798200000.0,1,'[{"why": "format", "format": "PDF", "count": 1, "names": ["bill.pdf"]}]',2068118244);
INSERT INTO pictures VALUES(1,1,X'2F70686F746F732F612E706E67','/photos/a.png',0,'done','','268 1798200000000000000 1798200000000000000 12 None','0000000000000000000000000000000000000000000000000000000000000000',3,2295735247);
INSERT INTO pictures VALUES(2,1,X'2F70686F746F732F622E706E67','/photos/b.png',1,'done','','268 1798215877204507130','',1,3480639775);
INSERT INTO pictures VALUES(3,1,X'2F70686F746F732F6261642E706E67','/photos/bad.png',2,'failed','/photos/bad.png is empty (0 bytes). Save or copy it again.','','',1,3627010501);
INSERT INTO answers VALUES(1,1,0,'ohwx, A photo of a.',0.5,0,'end',0,'{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}',2594877561);
INSERT INTO answers VALUES(2,1,1,'yes',0.5,0,'end',0,'{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}',2989692023);
INSERT INTO answers VALUES(3,2,0,'A grey héron.',1.0,0,'end',1,'{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}',1075699523);
INSERT INTO answers VALUES(4,2,1,'yes',0.5,0,'end',0,'{"model": "parrot", "device": "cpu", "tiles": 1, "prompt_tokens": 9, "new_tokens": 5, "first_token_s": 0.1, "tokens_per_s": 9.0, "notices": [], "boxes": []}',1508072335);
INSERT INTO writes VALUES(1,1,X'2F70686F746F732F612E747874',X'6D696E65',1798215877204756467,X'A705847F685EA2FBE03C8778ACD24E27B9E219823BE52F0B6189F224FF3A1908',0,NULL,3188085055);
INSERT INTO writes VALUES(2,1,X'2F70686F746F732F622E747874',NULL,0,X'E62866BC748768F6C7B634B6EC5AF45F29D0F2B3ADB9C9491CB7649F7DD62A82',0,NULL,3927067744);
INSERT INTO writes VALUES(3,1,X'2F70686F746F732F612E706E67',X'000000000000000500000000000000090000000000000000',5,X'7DDF5EA77034BE74768BD3D6B9351D1F1868E97B4C7110EDCEAB1E6FC7B5CDCB',0,X'BFC64E1828CC7D95FD0BF63AA81511FEE16D0FE391BF80203A8D12D85CA43AC0',1337631750);
INSERT INTO prompts VALUES('birds','Name the bird.',4093734680);
INSERT INTO conversations VALUES('0123456789abcdef',1798200000.0,1798200000.0,'What is it?','pond.png','0000000000000000000000000000000000000000000000000000000000000000','pond.png what is it? a grey heron.','{"detail": null, "glimpsed": [], "entries": [{"kind": "pictures", "seen": [{"key": "0000000000000000000000000000000000000000000000000000000000000000", "name": "pond.png", "full_size": [8, 8]}], "is_alone": false}, {"kind": "turn", "question": "What is it?", "reply": {"text": "A grey h\u00e9ron.", "stop": "end", "fault": "", "notices": [], "confidence": 0.0, "is_doubtful": false, "doubtful_spans": [], "boxes": [], "model": "", "device": "", "first_token_s": 0.0, "tokens_per_s": 0.0}, "style": "", "about": []}]}',2310696421);
INSERT INTO own_captions VALUES(X'8A8D3A049B1A72464FC338AE793312F0E0EB36109DE7B9E6396801B6692E45D6',13,X'7FCDDB784FAFCC1B05E337C03ECBD2E617E8A427E8A7617DBBAFC30178C6D489');
INSERT INTO own_errors VALUES(X'B32D2A8E17630D47F0583E856C3601E9BA62FD302689FE4749F72B3419EAFEEB');
INSERT INTO definitions VALUES('jobs',3639305465);
INSERT INTO definitions VALUES('pictures',2310856243);
INSERT INTO definitions VALUES('pictures_in_order',383847194);
INSERT INTO definitions VALUES('answers',2798889639);
INSERT INTO definitions VALUES('answer_words',810981110);
INSERT INTO definitions VALUES('answer_added',1694737900);
INSERT INTO definitions VALUES('answer_removed',1321321226);
INSERT INTO definitions VALUES('answer_changed',1885614096);
INSERT INTO definitions VALUES('writes',3356018929);
INSERT INTO definitions VALUES('writes_of_a_job',1794220790);
INSERT INTO definitions VALUES('writes_to_a_file',701281340);
INSERT INTO definitions VALUES('prompts',4160421465);
INSERT INTO definitions VALUES('conversations',2122396818);
INSERT INTO definitions VALUES('conversations_in_order',2768055017);
INSERT INTO definitions VALUES('sightings',156537259);
INSERT INTO definitions VALUES('sightings_of_a_picture',3914960444);
INSERT INTO definitions VALUES('thumbnails',1744958642);
INSERT INTO definitions VALUES('own_captions',3357412722);
INSERT INTO definitions VALUES('own_errors',3907210258);
INSERT INTO definitions VALUES('definitions',4034736464);
