"""The store's tables. A released migration never changes: append a new one."""

from cw_tui.store.rooms import SCHEMA as ROOMS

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

# The store's version is the number of these that it has had.
MIGRATIONS = [_RUNS + ROOMS]
