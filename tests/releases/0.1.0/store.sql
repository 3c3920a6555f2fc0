BEGIN TRANSACTION;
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
INSERT INTO "agents" VALUES(1,'api',0,'{"name":"api","adapter":"generic-cli","channel":"headless","session":null,"cwd":"@PROJECT@","branch":null,"plan":"@PROJECT@/PLAN.md","title":"Shop","state":"stopped","detail":"The limit of 1 round is reached.","advice":"Allow more rounds.","goes_on_with":"cw run --max-rounds N","needs_owner":true,"until":null,"paused":false,"stop_reason":"max-rounds","round":1,"tasks":{"done":1,"total":2},"verdict":{"status":"continue","reason":"`sh check.sh` failed (exit 1).","confidence":0.95,"judge":"rule"},"weakened":[],"verify":[{"command":"sh check.sh","history":[false,false]}],"last_whip":"[Cyber Overseer] The job is not finished.\nGoal: Open the shop.\nThe plan is in PLAN.md; read it first, and do not reword it. Done is proved by `sh check.sh`. If you cannot go on without a person, write <!-- CW:BLOCKED reason --> with the reason.\nMake the check pass: `sh check.sh` failed (exit 1). Mend the cause, and leave the check as it is. Open tasks, to be ticked in the plan as you finish them: paint; sweep.\nRound 1. Tasks: 0/2. Checks: `sh check.sh` failed (exit 1). 0 files changed. Verdict: `sh check.sh` failed (exit 1).\nAct first and talk later; do not stop to ask whether to go on.\nNever destroy data, force-push, evade an approval or commit secrets. If a person must decide, say so.\nEnd with one line: CW-RECEIPT: work done | next step | blocker","gist":"Make the check pass: `sh check.sh` failed (exit 1). Mend the cause, and leave the check as it is. Open tasks, to be ticked in the plan as you finish them: paint; sweep.","queued":0,"cost_usd":0.25,"tokens":0,"active_at":1798226280.0,"silent":false,"output":"@STATE@/agents/api/turns/849ea295b9/stdout","pane":null,"process":null,"pause_file":"@PROJECT@/.cyber/agents/api/PAUSE","report_file":"@PROJECT@/CW-REPORT-api.md"}','{"round":1,"dispatch":"849ea295b9","unjudged":false,"base":"fae3d7c6198e76207ece37734bb23963866bc8a0","briefed":true,"trail":{"tree":"1386c6d0024f387ad05ea9bce62b69c4b9861fe4","byproducts":[],"rewritten":[],"added_tasks":[],"notes":[],"outcome":"1/2 [False]","history":{"sh check.sh":[false,false]},"broke_in":{},"stalled_rounds":0,"asked":[],"self_checks":0},"blocked_rounds":0,"denied_rounds":0,"old_answer":null,"hold":null,"failures":0,"hand_over":false,"may_go_on":false,"meters":{},"tokens":0,"cost_usd":0.25,"cost_unknown":false,"before_rewind":null,"logs":[],"is_self_check":false}','{"contract":{"objective":["Open the shop."],"acceptance":[],"forbidden":[],"tasks":["paint","sweep"]},"standards":{"plan":"PLAN.md","verify":["sh check.sh"],"may_change":[],"test_guard":true,"plan_guard":true,"trust_agent_done":false,"review":false},"tests":{"tree":"fae3d7c6198e76207ece37734bb23963866bc8a0","unversioned":{},"counts":{},"failing":["sh check.sh"]},"tree":"fae3d7c6198e76207ece37734bb23963866bc8a0","start_tree":"fae3d7c6198e76207ece37734bb23963866bc8a0","green_at_start":false}','{"bound as":["generic-cli","latest"]}');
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
CREATE TABLE commands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    agent TEXT,
    arguments TEXT NOT NULL,
    refused INTEGER,
    reply TEXT
);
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
INSERT INTO "dispatches" VALUES(1,'849ea295b9',1,'api','whip','[Cyber Overseer] The job is not finished.
Goal: Open the shop.
The plan is in PLAN.md; read it first, and do not reword it. Done is proved by `sh check.sh`. If you cannot go on without a person, write <!-- CW:BLOCKED reason --> with the reason.
Make the check pass: `sh check.sh` failed (exit 1). Mend the cause, and leave the check as it is. Open tasks, to be ticked in the plan as you finish them: paint; sweep.
Round 1. Tasks: 0/2. Checks: `sh check.sh` failed (exit 1). 0 files changed. Verdict: `sh check.sh` failed (exit 1).
Act first and talk later; do not stop to ask whether to go on.
Never destroy data, force-push, evade an approval or commit secrets. If a person must decide, say so.
End with one line: CW-RECEIPT: work done | next step | blocker','completed',1,1,NULL,'headless',NULL,NULL,1.79822627339317750927e+09,1.79822627348276257519e+09,1.79822627349763011937e+09);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    agent TEXT,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1,NULL,1798226273088,'multi-start','{"summary":"Run 1 begins in @PROJECT@.","run":1,"agents":["api"],"resumed":false}');
INSERT INTO "events" VALUES(2,1,'api',1798226273377,'plan-contract','{"summary":"The contract is taken: 2 tasks, 0 acceptance items, 1 verify command.","fingerprint":"1d857bd8312968b0"}');
INSERT INTO "events" VALUES(3,1,'api',1798226273378,'evidence','{"summary":"`sh check.sh` failed (exit 1)","round":0,"verify":[{"command":"sh check.sh","passed":false,"exit_code":1,"timed_out":false,"seconds":0.009,"cached":false,"output":""}],"tree":"fae3d7c6198e76207ece37734bb23963866bc8a0"}');
INSERT INTO "events" VALUES(4,1,'api',1798226273378,'verdict','{"summary":"`sh check.sh` failed (exit 1).","round":0,"tasks":{"done":0,"total":2},"status":"continue","reason":"`sh check.sh` failed (exit 1).","confidence":0.95,"judge":"rule"}');
INSERT INTO "events" VALUES(5,1,'api',1798226273482,'whip','{"summary":"Make the check pass: `sh check.sh` failed (exit 1). Mend the cause, and leave the check as it is. Open tasks, to be ticked in the plan as you finish them: paint; sweep.","text":"[Cyber Overseer] The job is not finished.\nGoal: Open the shop.\nThe plan is in PLAN.md; read it first, and do not reword it. Done is proved by `sh check.sh`. If you cannot go on without a person, write <!-- CW:BLOCKED reason --> with the reason.\nMake the check pass: `sh check.sh` failed (exit 1). Mend the cause, and leave the check as it is. Open tasks, to be ticked in the plan as you finish them: paint; sweep.\nRound 1. Tasks: 0/2. Checks: `sh check.sh` failed (exit 1). 0 files changed. Verdict: `sh check.sh` failed (exit 1).\nAct first and talk later; do not stop to ask whether to go on.\nNever destroy data, force-push, evade an approval or commit secrets. If a person must decide, say so.\nEnd with one line: CW-RECEIPT: work done | next step | blocker","round":1,"dispatch":"849ea295b9","source":"whip","channel":"headless"}');
INSERT INTO "events" VALUES(6,1,'api',1798226273536,'plan-reload','{"summary":"The plan changed: 1/2 tasks.","tasks":{"done":1,"total":2}}');
INSERT INTO "events" VALUES(7,1,'api',1798226273561,'evidence','{"summary":"`sh check.sh` failed (exit 1)","round":1,"verify":[{"command":"sh check.sh","passed":false,"exit_code":1,"timed_out":false,"seconds":0.011,"cached":false,"output":""}],"tree":"1386c6d0024f387ad05ea9bce62b69c4b9861fe4"}');
INSERT INTO "events" VALUES(8,1,'api',1798226273562,'verdict','{"summary":"`sh check.sh` failed (exit 1).","round":1,"tasks":{"done":1,"total":2},"status":"continue","reason":"`sh check.sh` failed (exit 1).","confidence":0.95,"judge":"rule"}');
INSERT INTO "events" VALUES(9,1,'api',1798226273566,'guard','{"summary":"The limit of 1 round is reached.","reason":"max-rounds"}');
INSERT INTO "events" VALUES(10,1,'api',1798226273566,'stop','{"summary":"max-rounds: The limit of 1 round is reached.","reason":"max-rounds","exit_code":10}');
INSERT INTO "events" VALUES(11,1,'api',1798226273577,'report','{"summary":"The report is @PROJECT@/CW-REPORT-api.md.","path":"@PROJECT@/CW-REPORT-api.md"}');
INSERT INTO "events" VALUES(12,1,NULL,1798226273584,'report','{"summary":"The report is @PROJECT@/CW-REPORT.md.","path":"@PROJECT@/CW-REPORT.md"}');
INSERT INTO "events" VALUES(13,1,NULL,1798226273585,'multi-stop','{"summary":"max-rounds: All rounds are used.","reason":"max-rounds","exit_code":10}');
CREATE TABLE room_bindings (seat TEXT PRIMARY KEY, agent TEXT NOT NULL, adapter TEXT NOT NULL, session TEXT NOT NULL);
CREATE TABLE room_faults (seat TEXT NOT NULL, at REAL NOT NULL, layer TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE room_outbox (
    key TEXT PRIMARY KEY, seat TEXT NOT NULL, wake TEXT NOT NULL, content TEXT NOT NULL, reply_to TEXT,
    first_sent_at REAL, message_id TEXT, stored_at REAL
);
CREATE TABLE room_seats (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, base TEXT NOT NULL, room_id TEXT NOT NULL, room_name TEXT NOT NULL,
    acked_through INTEGER NOT NULL, frozen_through INTEGER NOT NULL, health TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE room_timers (
    seat TEXT NOT NULL, key TEXT NOT NULL, deadline REAL, firings INTEGER NOT NULL, PRIMARY KEY (seat, key)
);
CREATE TABLE room_turns (seat TEXT NOT NULL, kind TEXT NOT NULL, at REAL NOT NULL);
CREATE TABLE room_wakes (
    id TEXT PRIMARY KEY, seat TEXT NOT NULL, after INTEGER NOT NULL, through INTEGER NOT NULL,
    fired TEXT NOT NULL, cues TEXT NOT NULL, messages TEXT NOT NULL, events TEXT NOT NULL,
    status TEXT NOT NULL, attempts INTEGER NOT NULL, failures INTEGER NOT NULL, next_retry_at REAL NOT NULL,
    last_error TEXT, receipt TEXT, posted_at REAL NOT NULL, accepted_at REAL, settled_at REAL
);
CREATE TABLE rounds (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE ON UPDATE CASCADE,
    agent TEXT NOT NULL,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, agent, number)
);
INSERT INTO "rounds" VALUES(1,'api',0,'{"number":0,"at":1798226273.3779507,"verdict":{"status":"continue","reason":"`sh check.sh` failed (exit 1).","confidence":0.95,"judge":"rule"},"tasks":{"done":0,"total":2},"open_tasks":["paint","sweep"],"verify":[{"command":"sh check.sh","passed":false,"exit_code":1,"timed_out":false,"seconds":0.009,"cached":false,"output":""}],"base":null,"tree":"fae3d7c6198e76207ece37734bb23963866bc8a0","answer":"","answer_hash":"e3b0c44298fc1c14","whip":"[Cyber Overseer] The job is not finished.\nGoal: Open the shop.\nThe plan is in PLAN.md; read it first, and do not reword it. Done is proved by `sh check.sh`. If you cannot go on without a person, write <!-- CW:BLOCKED reason --> with the reason.\nMake the check pass: `sh check.sh` failed (exit 1). Mend the cause, and leave the check as it is. Open tasks, to be ticked in the plan as you finish them: paint; sweep.\nRound 1. Tasks: 0/2. Checks: `sh check.sh` failed (exit 1). 0 files changed. Verdict: `sh check.sh` failed (exit 1).\nAct first and talk later; do not stop to ask whether to go on.\nNever destroy data, force-push, evade an approval or commit secrets. If a person must decide, say so.\nEnd with one line: CW-RECEIPT: work done | next step | blocker","gist":"Make the check pass: `sh check.sh` failed (exit 1). Mend the cause, and leave the check as it is. Open tasks, to be ticked in the plan as you finish them: paint; sweep.","weakened":[],"diff":"","notes":[]}');
INSERT INTO "rounds" VALUES(1,'api',1,'{"number":1,"at":1798226273.5610836,"verdict":{"status":"continue","reason":"`sh check.sh` failed (exit 1).","confidence":0.95,"judge":"rule"},"tasks":{"done":1,"total":2},"open_tasks":["sweep"],"verify":[{"command":"sh check.sh","passed":false,"exit_code":1,"timed_out":false,"seconds":0.011,"cached":false,"output":""}],"base":"fae3d7c6198e76207ece37734bb23963866bc8a0","tree":"1386c6d0024f387ad05ea9bce62b69c4b9861fe4","answer":"I did paint.","answer_hash":"a7411444931e1d22","whip":null,"gist":"","weakened":[],"diff":"","notes":[]}');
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
INSERT INTO "runs" VALUES(1,'plan',NULL,NULL,'{"plan":"PLAN.md","evidence":{"verify":["sh check.sh"]},"guard":{"max_rounds":1,"max_wall_clock":"10h","max_cost_usd":5.0},"prices":{"turn":0.25},"agents":[{"name":"api","adapter":"generic-cli","options":{"command":["sh","agent.sh","{text}"]}}]}','{}','@PROJECT@/.cyber/PAUSE','@PROJECT@/CW-REPORT.md',1.79822627306799745559e+09,1.79822627357843399043e+09,'max-rounds',4677,1,0.25,4.77004887000020971754e-01,NULL,1,36000.0,5.0);
CREATE INDEX events_by_agent ON events (run, agent, id);
CREATE INDEX dispatches_by_status ON dispatches (status, agent);
CREATE INDEX dispatches_by_agent ON dispatches (agent, number);
CREATE INDEX room_wakes_by_settling ON room_wakes (seat, settled_at);
CREATE INDEX room_outbox_by_storing ON room_outbox (seat, stored_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('events',13);
INSERT INTO "sqlite_sequence" VALUES('dispatches',1);
COMMIT;
PRAGMA user_version=1;
PRAGMA journal_mode=WAL;
