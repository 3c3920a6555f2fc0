// Reads mocha, by listening to its runner.
'use strict';

const { afterLoading, safely, wrap } = require('./hooks.cjs');
const { Report } = require('./report.cjs');

const reports = new WeakMap();

function install() {
  afterLoading(/\/mocha\/lib\/mocha\.c?js$/, (module) => {
    wrap(module.exports.prototype, 'loadFilesAsync', loadFiles);
    wrap(module.exports.prototype, 'run', run);
  });
}

function reportOf(mocha) {
  const report = Report.begin();
  if (report) {
    reports.set(mocha, report);
    report.finishAtExit();
    if (report.only) mocha.files = mocha.files.filter((file) => report.selects(file));
    if (report.runsPastFailures) {
      mocha.options.bail = false;
      mocha.suite.bail(false);
    }
  }
  return reports.get(mocha);
}

/** One by one, to know which of them does not load. */
async function loadFiles(usual, ...args) {
  const report = safely(reportOf)(this);
  if (!report) return usual(...args);
  const { files } = this;
  try {
    for (const file of files) {
      this.files = [file];
      await usual(...args).catch((error) => {
        report.addError(file, error);
        report.isComplete = !report.runsPastFailures;
        if (!report.runsPastFailures) throw error;
        console.error(error);
      });
    }
  } finally {
    this.files = files;
  }
}

function run(usual, ...args) {
  const report = safely(reportOf)(this);
  const runner = usual(...args);
  if (report) safely(listen)(runner, report);
  return runner;
}

function listen(runner, report) {
  // A test that calls done() twice passes and then fails.
  const ended = new Map();
  const end = (outcome) => safely((test, error) => {
    const file = test.file || (test.parent && test.parent.file);
    if (test.type === 'hook' || !file) report.addError(file, error);
    else ended.set(test, [file, test.titlePath(), outcome, error]);
  });
  runner.on('pass', end('passed'));
  runner.on('fail', end('failed'));
  runner.on('pending', end('skipped'));
  runner.on('end', safely(() => {
    for (const test of ended.values()) report.addTest(...test);
    report.isComplete = true;
  }));
}

module.exports = { install };
