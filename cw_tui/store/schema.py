"""The store's tables. A released migration never changes: append a new one."""

_RUNS = """
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    mode TEXT NOT NULL,
    source TEXT,
    plan_flag TEXT,
    settings TEXT NOT NULL,
    generated TEXT NOT NULL DEFAULT '{}',
    pause_file TEXT NOT NULL DEFAULT '',
    report_file TEXT NOT NULL DEFAULT '',
    started_at REAL NOT NULL,
    ended_at REAL,
    stop_reason TEXT,
    engine_pid INTEGER,
    rounds INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL NOT NULL DEFAULT 0,
    worked_seconds REAL NOT NULL DEFAULT 0,
    working_since REAL,
    max_rounds INTEGER,
    max_seconds REAL,
    max_cost_usd REAL
);
CREATE TABLE agents (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    name TEXT NOT NULL,
    position INTEGER,
    card TEXT NOT NULL DEFAULT '{}',
    progress TEXT NOT NULL DEFAULT '{}',
    baseline TEXT NOT NULL DEFAULT 'null',
    memory TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (run, name)
);
CREATE TABLE rounds (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    agent TEXT NOT NULL,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, agent, number)
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    agent TEXT,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_agent ON events (run, agent, id);
CREATE TABLE dispatches (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    run INTEGER,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    status TEXT NOT NULL,
    round INTEGER,
    attempt INTEGER NOT NULL DEFAULT 1,
    timeout REAL,
    channel TEXT,
    answer TEXT,
    error TEXT,
    created_at REAL NOT NULL,
    accepted_at REAL,
    finished_at REAL
);
CREATE INDEX dispatches_by_status ON dispatches (status, agent);
CREATE INDEX dispatches_by_agent ON dispatches (agent, number);
CREATE TABLE commands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    agent TEXT,
    arguments TEXT NOT NULL,
    refused INTEGER,
    reply TEXT
);
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER,
    agent TEXT,
    source TEXT NOT NULL,
    session TEXT,
    payload TEXT NOT NULL,
    at REAL NOT NULL,
    pid INTEGER,
    pid_started REAL,
    open INTEGER NOT NULL,
    reply TEXT
);
"""

_ROOMS = """
CREATE TABLE room_seats (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, base TEXT NOT NULL, room_id TEXT NOT NULL, room_name TEXT NOT NULL,
    acked_through INTEGER NOT NULL, frozen_through INTEGER NOT NULL, health TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE room_bindings (seat TEXT PRIMARY KEY, agent TEXT NOT NULL, adapter TEXT NOT NULL, session TEXT NOT NULL);
CREATE TABLE room_wakes (
    id TEXT PRIMARY KEY, seat TEXT NOT NULL, after INTEGER NOT NULL, through INTEGER NOT NULL,
    fired TEXT NOT NULL, cues TEXT NOT NULL, messages TEXT NOT NULL, events TEXT NOT NULL,
    status TEXT NOT NULL, attempts INTEGER NOT NULL, failures INTEGER NOT NULL, next_retry_at REAL NOT NULL,
    last_error TEXT, receipt TEXT, posted_at REAL NOT NULL, accepted_at REAL, settled_at REAL
);
CREATE INDEX room_wakes_by_settling ON room_wakes (seat, settled_at);
CREATE TABLE room_outbox (
    key TEXT PRIMARY KEY, seat TEXT NOT NULL, wake TEXT NOT NULL, content TEXT NOT NULL, reply_to TEXT,
    first_sent_at REAL, message_id TEXT, stored_at REAL
);
CREATE INDEX room_outbox_by_storing ON room_outbox (seat, stored_at);
CREATE TABLE room_turns (seat TEXT NOT NULL, kind TEXT NOT NULL, at REAL NOT NULL);
CREATE TABLE room_timers (
    seat TEXT NOT NULL, key TEXT NOT NULL, deadline REAL, firings INTEGER NOT NULL, PRIMARY KEY (seat, key)
);
CREATE TABLE room_faults (seat TEXT NOT NULL, at REAL NOT NULL, layer TEXT NOT NULL, text TEXT NOT NULL)
"""

_BACKUPS = """
ALTER TABLE runs ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET position = id;
ALTER TABLE agents ADD COLUMN owners_plan TEXT NOT NULL DEFAULT 'null';
CREATE TABLE backups (
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    run INTEGER REFERENCES runs ON DELETE CASCADE,
    agent TEXT NOT NULL,
    folder TEXT NOT NULL,
    reason TEXT NOT NULL,
    can_undo INTEGER NOT NULL,
    tree TEXT NOT NULL,
    files TEXT NOT NULL DEFAULT 'null',
    PRIMARY KEY (number, agent)
);
INSERT INTO backups (number, at, agent, folder, reason, can_undo, tree)
SELECT row_number() OVER (ORDER BY runs.id), coalesce(ended_at, started_at), name,
    json_quote(json_extract(card, '$.cwd')), 'before a rewind of run ' || runs.id, 1,
    json_extract(progress, '$.before_rewind')
FROM agents JOIN runs ON runs.id = agents.run WHERE json_extract(progress, '$.before_rewind') IS NOT NULL
"""

# Texts stay inside JSON here: SQLite would turn a lone surrogate that it takes out into bytes that are not UTF-8.
_ASSIGNMENTS = """
CREATE TABLE workers (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    name TEXT NOT NULL,
    position INTEGER,
    assignment TEXT,
    card TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (run, name)
);
INSERT INTO workers SELECT run, name, position, name, card FROM agents;
UPDATE workers SET card = json_insert(card, '$.evidence', NULL, '$.assignment', name) WHERE card != '{}';

CREATE TABLE assignments (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    key TEXT NOT NULL,
    worker TEXT NOT NULL,
    ending TEXT NOT NULL DEFAULT 'null',
    overview TEXT NOT NULL DEFAULT '{}',
    progress TEXT NOT NULL DEFAULT '{}',
    baseline TEXT NOT NULL DEFAULT 'null',
    conversation TEXT NOT NULL DEFAULT '{}',
    owners_plan TEXT NOT NULL DEFAULT 'null',
    PRIMARY KEY (run, key)
);
INSERT INTO assignments (run, key, worker, overview, progress, baseline, conversation, owners_plan)
SELECT run, name, name, card, progress, baseline, memory, owners_plan FROM agents;
UPDATE assignments SET ending = json_set(
    json_extract(overview, '$.name', '$.stop_reason', '$.detail', '$.advice'),
    '$[0]',
    CASE
        WHEN json_extract(overview, '$.stop_reason') IN ('error', 'agent-gone', 'stopped') THEN 'worker'
        WHEN json_extract(overview, '$.stop_reason') IN ('aborted', 'max-cost', 'max-wall-clock', 'max-rounds')
            THEN 'run'
        ELSE 'assignment'
    END
) WHERE json_extract(overview, '$.stop_reason') IS NOT NULL;
UPDATE assignments SET overview = json_set(
    json_remove(
        overview, '$.name', '$.state', '$.detail', '$.advice', '$.goes_on_with', '$.needs_owner', '$.until', '$.paused',
        '$.stop_reason', '$.round', '$.weakened', '$.queued', '$.cost_usd', '$.tokens', '$.silent', '$.pause_file'
    ),
    '$.questions', json(coalesce(json_extract(overview, '$.weakened'), '[]')),
    '$.has_cost', json_extract(overview, '$.cost_usd') IS NOT NULL
);
UPDATE assignments SET progress = json_set(
    json_remove(progress, '$.may_go_on', '$.before_rewind'),
    '$.may_continue', coalesce(json_extract(progress, '$.may_go_on'), 0)
);
DROP TABLE agents;

ALTER TABLE rounds RENAME COLUMN agent TO assignment;
ALTER TABLE backups RENAME COLUMN agent TO assignment;

ALTER TABLE dispatches ADD COLUMN assignment TEXT;
ALTER TABLE dispatches ADD COLUMN error_kind TEXT;
UPDATE dispatches SET assignment = agent WHERE run IS NOT NULL;
UPDATE dispatches SET error_kind = CASE
    WHEN error LIKE 'needs-human: %' THEN 'needs-human'
    WHEN error = 'The turn was stopped.' THEN 'stopped'
    WHEN error = 'The owner interrupted the turn.' THEN 'interrupted'
    WHEN error IN ('withdrawn', 'it was withdrawn') THEN 'withdrawn'
    ELSE 'failed'
END WHERE error IS NOT NULL;
UPDATE dispatches SET error = substr(error, length('needs-human: ') + 1) WHERE error_kind = 'needs-human'
"""

# A task's id is stored as JSON, since it is the owner's text.
_TASKS = """
ALTER TABLE runs ADD COLUMN backlog TEXT NOT NULL DEFAULT '{}';
CREATE TABLE tasks (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, id)
)
"""

_LEFT_ALONE = """
ALTER TABLE runs ADD COLUMN tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN max_tokens INTEGER;
ALTER TABLE runs ADD COLUMN opened_at REAL;
ALTER TABLE runs ADD COLUMN finish_at REAL;
ALTER TABLE runs ADD COLUMN waiting_until REAL;
CREATE TABLE reply_topic (id INTEGER PRIMARY KEY CHECK (id = 1), record TEXT NOT NULL);
UPDATE runs SET tokens = (
    SELECT coalesce(sum(json_extract(progress, '$.tokens')), 0) FROM assignments
    WHERE run = runs.id AND key IN (SELECT name FROM workers WHERE run = runs.id)
)
"""

# The store's version is the number of these that it has had.
MIGRATIONS = [_RUNS + _ROOMS, _BACKUPS, _ASSIGNMENTS, _TASKS, _LEFT_ALONE]

# What must change when the project's folder moves.
PATH_COLUMNS = ("source", "plan_flag", "pause_file", "report_file")
JSON_WITH_PATHS = (
    ("runs", "settings"),
    ("workers", "card"),
    ("assignments", "overview"),
    ("assignments", "progress"),
    ("assignments", "baseline"),
    ("backups", "folder"),
)
