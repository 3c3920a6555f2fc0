// Reads node's own runner. The process of each test file reports for itself; `node --test` only adds the exit code.
'use strict';

const EventEmitter = require('events');
const fs = require('fs');
const path = require('path');
const { atExit, mainScript, safely, wrap } = require('./hooks.cjs');
const { Report } = require('./report.cjs');

const FOR_CHILDREN = 'CW_RESULTS_FOR_NODE_TEST';

function install() {
  const [parent, folder] = JSON.parse(process.env[FOR_CHILDREN] || '[]');
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const inherited = parent === process.ppid ? folder : process.env.CW_RESULTS;
  delete process.env[FOR_CHILDREN];
  let run = isChild ? Run.begin(inherited, `-of-${process.ppid}`) : undefined;
  if (run && !run.report.selects(run.file)) {
    run.report.isComplete = true;
    run.report.write();
    process.reallyExit(0);
  }
  // A reporter would have to be named in an option, and that displaces the usual one.
  const usual = EventEmitter.init;
  EventEmitter.init = function (...args) {
    const result = usual.apply(this, args);
    if (this.constructor && this.constructor.name === 'TestsStream') {
      run = run || Run.begin(process.env.CW_RESULTS, '');
      if (run) run.listenTo(this);
    }
    return result;
  };
}

class Run {
  static begin(folder, tag) {
    const report = folder && Report.begin(folder, tag);
    return report ? new Run(report, Boolean(tag)) : undefined;
  }

  constructor(report, isChild) {
    this.report = report;
    this.isChild = isChild;
    this.file = mainScript();
    this.isListening = false;
    this.waiting = 0;
    this.open = [];
    this.wasToldToExit = false;
    this.crash = undefined;
    this.hasStrayError = false;
    if (!isChild) process.env[FOR_CHILDREN] = JSON.stringify([process.pid, report.folder]);
    process.on('uncaughtExceptionMonitor', (error) => (this.crash = error));
    wrap(process, 'exit', (usual, ...args) => {
      this.wasToldToExit = true;
      return usual(...args);
    });
    atExit((code) => this.finish(code));
  }

  listenTo(stream) {
    if (this.isListening) return;
    this.isListening = true;
    stream.on('test:enqueue', safely((test) => (this.waiting += test.nesting === 0)));
    stream.on('test:start', safely((test) => (this.open[test.nesting] = { name: test.name, failed: [] })));
    stream.on('test:pass', safely((test) => this.add(test, 'passed')));
    stream.on('test:fail', safely((test) => this.add(test, 'failed')));
    stream.on('test:diagnostic', safely(({ message }) => {
      if (/^Error: .* coverage does not meet/.test(message)) this.report.failsOtherwise = true;
      if (/^Error: .* generated asynchronous activity/.test(message)) this.hasStrayError = true;
    }));
  }

  add(test, result) {
    const { report } = this;
    const file = process.execArgv.includes('--test') ? test.file : this.file;
    const { error, type } = test.details || {};
    const cause = (error && error.cause) || error;
    const wasStarted = this.open[test.nesting] && this.open[test.nesting].name === test.name;
    const titles = this.open.slice(0, test.nesting + 1).map((each) => each.name);
    const failedInside = wasStarted ? this.open[test.nesting].failed : [];
    const isOnlyByThose = Boolean(error) && error.failureType === 'subtestsFailed';
    const isMarked = [test.skip, test.todo].some((mark) => mark !== undefined && mark !== false);
    const outcome = isMarked ? 'skipped' : result;
    this.open.length = Math.min(this.open.length, test.nesting);
    if (test.nesting === 0 && wasStarted) this.waiting -= 1;
    if (type === 'suite' || !wasStarted || test.name === file) {
      if (outcome === 'failed' && !isOnlyByThose) report.addError(file, cause);
      return;
    }
    const id = report.addTest(file, titles, outcome, cause);
    if (outcome !== 'failed') return;
    if (isOnlyByThose && failedInside.length && failedInside.every((each) => report.known.has(each))) {
      report.known.add(id);
    }
    for (const around of this.open) around.failed.push(id);
  }

  finish(code) {
    const { report } = this;
    const children = this.isChild ? [] : childReports(report.folder);
    if (children.length) return this.finishAsParent(children);
    const hasLeftEarly = this.isListening ? this.waiting > 0 : this.wasToldToExit && this.isMeantToHaveTests();
    const isBroken = code !== 0 && (!report.failures.length || this.hasStrayError);
    if (isBroken && this.file) report.addError(this.file, this.crash || `The file's process exited ${code}`);
    if (this.isChild) report.testFiles.add(report.relative(this.file));
    report.isComplete = !hasLeftEarly || (isBroken && !this.wasToldToExit);
    report.write();
    // A child keeps its exit code, so that its parent prints the failure.
    if (report.isExcused && !this.isChild) process.exitCode = 0;
  }

  finishAsParent(children) {
    const { report } = this;
    const finished = children.filter(Boolean);
    fs.unlinkSync(report.path);
    report.tests = Object.assign({}, ...finished.map((child) => child.tests));
    report.errors = Object.assign({}, ...finished.map((child) => child.errors));
    report.known = new Set(finished.flatMap((child) => child.known));
    report.isComplete = children.every((child) => child && child.is_complete);
    if (report.isExcused) process.exitCode = 0;
  }

  /** A plain script may well end with process.exit(0). */
  isMeantToHaveTests() {
    return /['"]node:test['"]/.test(fs.readFileSync(this.file, 'utf8'));
  }
}

function childReports(folder) {
  const names = fs.readdirSync(folder).filter((name) => name.endsWith(`-of-${process.pid}.report`));
  return names.map(safely((name) => JSON.parse(fs.readFileSync(path.join(folder, name), 'utf8'))));
}

module.exports = { install };
