// Reads node's own runner. The process of each test file reports for itself; `node --test` only adds the exit code.
'use strict';

const EventEmitter = require('events');
const fs = require('fs');
const path = require('path');
const { atExit, mainScript, safely, wrap } = require('./hooks.cjs');
const { RunnerReport } = require('./report.cjs');

const FOR_CHILDREN = 'CW_RESULTS_FOR_NODE_TEST';

function install() {
  const folder = resultsFolder();
  delete process.env[FOR_CHILDREN];
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  let run = isChild ? NodeTestRun.begin(folder, `-of-${process.ppid}`) : undefined;
  if (run) run.exitUnlessSelected();
  onNewTestsStream((stream) => {
    run = run || NodeTestRun.begin(process.env.CW_RESULTS, '');
    if (run) run.listenTo(stream);
  });
}

/** `node --test` has taken CW_RESULTS out of the environment, and passes it to its own children only. */
function resultsFolder() {
  const [parentPid, folder] = JSON.parse(process.env[FOR_CHILDREN] || '[]');
  return parentPid === process.ppid ? folder : process.env.CW_RESULTS;
}

/** A reporter would have to be named in an option, and that replaces the default one. */
function onNewTestsStream(handler) {
  const original = EventEmitter.init;
  EventEmitter.init = function (...args) {
    const result = original.apply(this, args);
    if (this.constructor && this.constructor.name === 'TestsStream') handler(this);
    return result;
  };
}

class NodeTestRun {
  /** Only a child has a `tag`, which names its parent in the name of its report. */
  static begin(folder, tag) {
    const report = folder && RunnerReport.begin(folder, tag);
    return report ? new NodeTestRun(report, Boolean(tag)) : undefined;
  }

  constructor(report, isChild) {
    this.report = report;
    this.isChild = isChild;
    this.file = mainScript();
    this.isListening = false;
    this.unfinishedTopLevelTests = 0;
    // The test or suite that is running at each level of nesting.
    this.openTests = [];
    this.hasCalledExit = false;
    this.crash = undefined;
    this.hasStrayError = false;
    if (!isChild) process.env[FOR_CHILDREN] = JSON.stringify([process.pid, report.folder]);
    process.on('uncaughtExceptionMonitor', (error) => {
      this.crash = error;
    });
    wrap(process, 'exit', (original, ...args) => {
      this.hasCalledExit = true;
      return original(...args);
    });
    atExit((code) => this.finish(code));
  }

  exitUnlessSelected() {
    if (this.report.selects(this.file)) return;
    this.report.isComplete = true;
    this.report.write();
    process.reallyExit(0);
  }

  listenTo(stream) {
    if (this.isListening) return;
    this.isListening = true;
    stream.on('test:enqueue', safely((test) => {
      if (test.nesting === 0) this.unfinishedTopLevelTests += 1;
    }));
    stream.on('test:start', safely((test) => {
      this.openTests[test.nesting] = { name: test.name, failedSubtests: [] };
    }));
    stream.on('test:pass', safely((test) => this.endTest(test, 'passed')));
    stream.on('test:fail', safely((test) => this.endTest(test, 'failed')));
    stream.on('test:diagnostic', safely(({ message }) => {
      if (/^Error: .* coverage does not meet/.test(message)) this.report.failsOtherwise = true;
      if (/^Error: .* generated asynchronous activity/.test(message)) this.hasStrayError = true;
    }));
  }

  endTest(test, result) {
    const file = process.execArgv.includes('--test') ? test.file : this.file;
    const { error, type } = test.details || {};
    const cause = (error && error.cause) || error;
    const failsOnlyBySubtests = Boolean(error) && error.failureType === 'subtestsFailed';
    const outcome = isMarkedToSkip(test) ? 'skipped' : result;
    const titles = this.openTests.slice(0, test.nesting + 1).map((open) => open.name);
    const started = this.closeTest(test);

    const isSuiteOrFile = type === 'suite' || !started || test.name === file;
    if (isSuiteOrFile) {
      if (outcome === 'failed' && !failsOnlyBySubtests) this.report.addError(file, cause);
      return;
    }
    const id = this.report.addTest(file, titles, outcome, cause);
    if (outcome !== 'failed') return;
    if (failsOnlyBySubtests && this.areAllKnown(started.failedSubtests)) this.report.known.add(id);
    for (const parent of this.openTests) parent.failedSubtests.push(id);
  }

  /** Returns what was noted when the test started, or undefined if it never did. */
  closeTest(test) {
    const open = this.openTests[test.nesting];
    this.openTests.length = Math.min(this.openTests.length, test.nesting);
    if (!open || open.name !== test.name) return undefined;
    if (test.nesting === 0) this.unfinishedTopLevelTests -= 1;
    return open;
  }

  areAllKnown(ids) {
    return ids.length > 0 && ids.every((id) => this.report.known.has(id));
  }

  finish(code) {
    const children = this.isChild ? [] : childReports(this.report.folder);
    if (children.length) {
      this.finishAsParent(children);
    } else {
      this.finishAsTestFile(code);
    }
  }

  finishAsTestFile(code) {
    const { report } = this;
    const hasExitedEarly = this.hasExitedEarly();
    const failsOutsideTests = code !== 0 && (!report.failures.length || this.hasStrayError);
    if (failsOutsideTests && this.file) report.addError(this.file, this.crash || `The file's process exited ${code}`);
    if (this.isChild) report.testFiles.add(report.relative(this.file));
    const hasCrashed = failsOutsideTests && !this.hasCalledExit;
    report.isComplete = !hasExitedEarly || hasCrashed;
    report.write();
    // A child keeps its exit code, so that its parent prints the failure.
    if (report.isExcused && !this.isChild) process.exitCode = 0;
  }

  /** The children's reports stand, so the parent adds them up only to decide on its exit code. */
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

  hasExitedEarly() {
    if (this.isListening) return this.unfinishedTopLevelTests > 0;
    return this.hasCalledExit && this.isMeantToHaveTests();
  }

  /** A plain script may well end with process.exit(0). */
  isMeantToHaveTests() {
    return /['"]node:test['"]/.test(fs.readFileSync(this.file, 'utf8'));
  }
}

function isMarkedToSkip(test) {
  return [test.skip, test.todo].some((mark) => mark !== undefined && mark !== false);
}

/** Undefined stands for a child that has not finished. */
function childReports(folder) {
  const names = fs.readdirSync(folder).filter((name) => name.endsWith(`-of-${process.pid}.report`));
  const read = (name) => JSON.parse(fs.readFileSync(path.join(folder, name), 'utf8'));
  return names.map(safely(read));
}

module.exports = { install };
