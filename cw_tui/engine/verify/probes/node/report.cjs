// What cw asks of a runner, and what the runner reports back. `cw_probe/report.py` describes the files.
'use strict';

const fs = require('fs');
const path = require('path');
const { atExit, safely } = require('./hooks.cjs');

// A test may replace these with mocks.
const { readFileSync, realpathSync, writeFileSync } = fs;
const LONGEST_MESSAGE = 4000;

class RunnerReport {
  constructor(folder, tag) {
    const request = JSON.parse(readFileSync(path.join(folder, 'request.json'), 'utf8'));
    this.folder = folder;
    this.root = request.root;
    this.only = request.only;
    this.keepGoing = request.keep_going;
    this.runsPastFailures = request.keep_going || Boolean(request.known);
    this.knownPattern = new RegExp(request.known || '(?!)');
    this.tests = {};
    this.errors = {};
    this.known = new Set();
    this.testFiles = new Set();
    this.timesSeen = new Map();
    this.relativePaths = new Map();
    this.isComplete = false;
    // Whether the runner has a reason to fail besides its tests, such as a coverage threshold.
    this.failsOtherwise = false;
    this.startFolder = this.relative(process.cwd());
    this.path = path.join(folder, `${Date.now()}000000-${process.pid}${tag}.report`);
    writeFileSync(this.path, '');
  }

  /** Undefined inside another runner: the outermost takes the variable out of the environment. */
  static begin(folder = process.env.CW_RESULTS, tag = '') {
    if (!folder) return undefined;
    const report = safely(() => new RunnerReport(folder, tag))();
    if (report) delete process.env.CW_RESULTS;
    return report;
  }

  relative(file) {
    if (!this.relativePaths.has(file)) {
      const real = safely(realpathSync)(file) || file;
      this.relativePaths.set(file, path.relative(this.root, real).split(path.sep).join('/'));
    }
    return this.relativePaths.get(file);
  }

  selects(file) {
    return !this.only || this.relative(file) in this.only;
  }

  /** `titles` has those of the suites first. Returns the id, which has a number after it if it was taken. */
  addTest(absoluteFile, titles, outcome, error) {
    const file = this.relative(absoluteFile);
    const id = this.unique(`${file}::${this.withoutRoot(titles.join(' > '))}`);
    const name = this.withoutRoot(String(titles[titles.length - 1]));
    const message = outcome === 'failed' ? this.firstLine(error) : '';
    this.tests[id] = [outcome, file, name, message];
    this.testFiles.add(file);
    if (outcome === 'failed' && this.knownPattern.test(id)) this.known.add(id);
    return id;
  }

  unique(id) {
    const number = (this.timesSeen.get(id) || 0) + 1;
    this.timesSeen.set(id, number);
    return number > 1 ? `${id} #${number}` : id;
  }

  addError(absoluteFile, error) {
    const place = absoluteFile ? this.relative(absoluteFile) : '';
    if (!(place in this.errors)) this.errors[place] = this.firstLine(error);
    if (this.knownPattern.test(place) || this.knownPattern.test(`${place}::`)) this.known.add(place);
  }

  get failures() {
    const failed = Object.keys(this.tests).filter((id) => this.tests[id][0] === 'failed');
    return [...failed, ...Object.keys(this.errors)];
  }

  /** Whether the runner is to exit 0. */
  get isExcused() {
    if (this.only) return true;
    const { failures } = this;
    if (!failures.length) return false;
    if (this.keepGoing) return true;
    return this.isComplete && !this.failsOtherwise && failures.every((id) => this.known.has(id));
  }

  /** `beforeWriting` gets the exit code, and may add to the report. */
  finishAtExit(beforeWriting = () => {}) {
    atExit((code) => {
      beforeWriting(code);
      this.write();
      if (this.isExcused) process.exitCode = 0;
    });
  }

  write() {
    const content = {
      start_folder: this.startFolder,
      tests: this.tests,
      errors: this.errors,
      known: [...this.known],
      test_files: [...this.testFiles],
      is_complete: this.isComplete,
    };
    writeFileSync(this.path, JSON.stringify(content));
  }

  withoutRoot(text) {
    return text.split(this.root + path.sep).join('').split(this.root).join('.');
  }

  firstLine(error) {
    const [line] = describeError(error).trim().split('\n');
    return this.withoutRoot(line).slice(0, LONGEST_MESSAGE);
  }
}

/** A test may throw any value. */
function describeError(error) {
  if (!error) return '';
  if (typeof error.message !== 'string') return String(error);
  return [error.name, error.message.trim()].filter(Boolean).join(': ');
}

module.exports = { RunnerReport };
