// Reads vitest. An option for a reporter would replace the project's own, so one is added once those have started.
'use strict';

const fs = require('fs');
const Module = require('module');
const { pathToFileURL } = require('url');
const { mainScript, safely, wrap } = require('./hooks.cjs');
const { RunnerReport } = require('./report.cjs');

const OUTCOMES = { pass: 'passed', fail: 'failed' };
const hooked = new WeakSet();

function install() {
  const main = /^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.js)$/.exec(mainScript());
  if (!main) return;
  // Vitest starts only once the hooks are in, or a reporter could begin without them.
  wrap(Module, 'runMain', (original, ...args) => {
    const start = () => setImmediate(original, ...args);
    hookReporters(main[1]).then(start, start);
  });
}

async function hookReporters(folder) {
  const load = (name) => import(pathToFileURL(`${folder}/dist/${name}.js`).href);
  const api = await load('node');
  const reporters = api.DefaultReporter ? api : await load('reporters');
  for (const [name, reporter] of Object.entries(reporters)) {
    if (!name.endsWith('Reporter') || !reporter.prototype) continue;
    wrap(reporter.prototype, 'onInit', (original, vitest, ...rest) => {
      safely(hookRuns)(vitest);
      return original(vitest, ...rest);
    });
  }
}

function hookRuns(vitest) {
  if (hooked.has(vitest)) return;
  hooked.add(vitest);
  wrap(vitest, 'runFiles', async (original, specs, ...rest) => {
    const report = RunnerReport.begin();
    if (!report) return original(specs, ...rest);
    safely(addReporter)(vitest, report);
    try {
      const selected = specs.filter((spec) => report.selects(spec.moduleId || spec[1]));
      return await original(selected, ...rest);
    } catch (error) {
      report.addError('', error);
      report.isComplete = true;
      throw error;
    }
  });
}

function addReporter(vitest, report) {
  let wasExcused = false;
  const onFinished = safely(() => {
    if (report.isComplete) return;
    for (const file of vitest.state.getFiles()) addFile(report, file);
    for (const error of vitest.state.getUnhandledErrors()) {
      if (!vitest.config.dangerouslyIgnoreUnhandledErrors) report.addError(error.VITEST_TEST_PATH, error);
    }
    report.isComplete = true;
    // If the code is set again after this, something else has failed, such as a coverage threshold.
    wasExcused = report.isExcused;
    if (wasExcused) process.exitCode = 0;
  });
  vitest.reporters.push({ onFinished, onTestRunEnd: onFinished });
  report.finishAtExit((code) => {
    report.failsOtherwise = wasExcused && code !== 0;
  });
  if (report.runsPastFailures) {
    for (const { config } of [vitest, ...vitest.projects]) config.bail = 0;
  }
}

function addFile(report, file) {
  const titles = file.projectName ? [`[${file.projectName}]`] : [];
  addTask(report, file.filepath, file, titles);
  const isProductCode = fs.readFileSync(file.filepath, 'utf8').includes('import.meta.vitest');
  if (isProductCode) report.testFiles.delete(report.relative(file.filepath));
}

/** A task is a test or a suite. A file is a suite too. */
function addTask(report, filepath, task, titles) {
  const { state, errors = [] } = task.result || {};
  if (task.type !== 'suite') {
    report.addTest(filepath, titles, OUTCOMES[state] || 'skipped', errors[0]);
    return;
  }
  if (state === 'fail' && errors.length) report.addError(filepath, errors[0]);
  for (const child of task.tasks) addTask(report, filepath, child, [...titles, child.name]);
}

module.exports = { install };
