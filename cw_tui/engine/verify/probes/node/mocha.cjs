// Reads mocha, by listening to its runner.
'use strict';

const { afterLoading, safely, wrap } = require('./hooks.cjs');
const { RunnerReport } = require('./report.cjs');

const reports = new WeakMap();

function install() {
  afterLoading(/\/mocha\/lib\/mocha\.c?js$/, (module) => {
    wrap(module.exports.prototype, 'loadFilesAsync', loadFiles);
    wrap(module.exports.prototype, 'run', run);
  });
}

/** Begins the report if that has not happened yet. Undefined inside another runner. */
function reportOf(mocha) {
  const report = RunnerReport.begin();
  if (report) {
    reports.set(mocha, report);
    report.finishAtExit();
    applyRequest(mocha, report);
  }
  return reports.get(mocha);
}

function applyRequest(mocha, report) {
  if (report.only) mocha.files = mocha.files.filter((file) => report.selects(file));
  if (report.runsPastFailures) {
    mocha.options.bail = false;
    mocha.suite.bail(false);
  }
}

/** One by one, to know which of them does not load. */
async function loadFiles(original, ...args) {
  const report = safely(reportOf)(this);
  if (!report) return original(...args);
  const { files } = this;
  try {
    for (const file of files) {
      this.files = [file];
      await original(...args).catch((error) => {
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

function run(original, ...args) {
  const report = safely(reportOf)(this);
  const runner = original(...args);
  if (report) safely(listen)(runner, report);
  return runner;
}

function listen(runner, report) {
  // Only a test's last outcome counts: one that calls done() twice passes and then fails.
  const results = new Map();
  const recordAs = (outcome) => safely((test, error) => {
    const file = test.file || (test.parent && test.parent.file);
    if (test.type === 'hook' || !file) {
      report.addError(file, error);
    } else {
      results.set(test, { file, titles: test.titlePath(), outcome, error });
    }
  });
  runner.on('pass', recordAs('passed'));
  runner.on('fail', recordAs('failed'));
  runner.on('pending', recordAs('skipped'));
  runner.on('end', safely(() => {
    for (const { file, titles, outcome, error } of results.values()) {
      report.addTest(file, titles, outcome, error);
    }
    report.isComplete = true;
  }));
}

module.exports = { install };
