// What cw asks of a runner, and what the runner reports back. `cw_probe/report.py` describes the files.
'use strict';

const fs = require('fs');
const path = require('path');
const { atExit, safely } = require('./hooks.cjs');

// A test may replace these with mocks.
const { readFileSync, realpathSync, writeFileSync } = fs;
const LONGEST_MESSAGE = 4000;

class Report {
  constructor(folder, tag) {
    const asked = JSON.parse(readFileSync(path.join(folder, 'request.json'), 'utf8'));
    this.folder = folder;
    this.root = asked.root;
    this.only = asked.only;
    this.keepGoing = asked.keep_going;
    this.runsPastFailures = asked.keep_going || Boolean(asked.known);
    this.knownPattern = new RegExp(asked.known || '(?!)');
    this.tests = {};
    this.errors = {};
    this.known = new Set();
    this.testFiles = new Set();
    this.repeats = new Map();
    this.relatives = new Map();
    this.isComplete = false;
    this.failsOtherwise = false;
    this.startFolder = this.relative(process.cwd());
    this.path = path.join(folder, `${Date.now()}000000-${process.pid}${tag}.report`);
    writeFileSync(this.path, '');
  }

  /** Nothing inside another runner: the outermost takes the variable out of the environment. */
  static begin(folder = process.env.CW_RESULTS, tag = '') {
    const report = folder && safely(() => new Report(folder, tag))();
    if (report) delete process.env.CW_RESULTS;
    return report;
  }

  relative(file) {
    if (!this.relatives.has(file)) {
      const real = safely(realpathSync)(file) || file;
      this.relatives.set(file, path.relative(this.root, real).split(path.sep).join('/'));
    }
    return this.relatives.get(file);
  }

  selects(file) {
    return !this.only || this.relative(file) in this.only;
  }

  /** `titles` has those of the suites first. Returns the id, which has a number after it if it was taken. */
  addTest(absoluteFile, titles, outcome, error) {
    const file = this.relative(absoluteFile);
    const plain = `${file}::${this.withoutRoot(titles.join(' > '))}`;
    const number = (this.repeats.get(plain) || 0) + 1;
    const id = number > 1 ? `${plain} #${number}` : plain;
    this.repeats.set(plain, number);
    const name = this.withoutRoot(String(titles[titles.length - 1]));
    this.tests[id] = [outcome, file, name, outcome === 'failed' ? this.firstLine(error) : ''];
    this.testFiles.add(file);
    if (outcome === 'failed' && this.knownPattern.test(id)) this.known.add(id);
    return id;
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
    const { failures } = this;
    if (this.only || !failures.length) return Boolean(this.only);
    return this.keepGoing || (this.isComplete && !this.failsOtherwise && failures.every((id) => this.known.has(id)));
  }

  /** `lastLook` gets the exit code, and may add to the report. */
  finishAtExit(lastLook = () => {}) {
    atExit((code) => {
      lastLook(code);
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
    const hasMessage = error && typeof error.message === 'string';
    const text = hasMessage ? [error.name, error.message.trim()].filter(Boolean).join(': ') : String(error || '');
    return this.withoutRoot(text.trim().split('\n')[0]).slice(0, LONGEST_MESSAGE);
  }
}

module.exports = { Report };
