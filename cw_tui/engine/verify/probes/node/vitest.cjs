// Reads vitest. An option for a reporter would displace the project's own, so one is added once those have started.
'use strict';

const fs = require('fs');
const { pathToFileURL } = require('url');
const { mainScript, safely, wrap } = require('./hooks.cjs');
const { Report } = require('./report.cjs');

const OUTCOMES = { pass: 'passed', fail: 'failed' };
const joined = new WeakSet();

function install() {
  const main = /^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.js)$/.exec(mainScript());
  if (main) process.nextTick(() => hookReporters(main[1]).catch(() => {}));
}

async function hookReporters(folder) {
  const load = (name) => import(pathToFileURL(`${folder}/dist/${name}.js`).href);
  const api = await load('node');
  const reporters = api.DefaultReporter ? api : await load('reporters');
  for (const [name, reporter] of Object.entries(reporters)) {
    if (!name.endsWith('Reporter') || !reporter.prototype) continue;
    wrap(reporter.prototype, 'onInit', (usual, vitest, ...rest) => {
      safely(join)(vitest);
      return usual(vitest, ...rest);
    });
  }
}

function join(vitest) {
  if (joined.has(vitest)) return;
  joined.add(vitest);
  wrap(vitest, 'runFiles', async (usual, specs, ...rest) => {
    const report = Report.begin();
    if (!report) return usual(specs, ...rest);
    safely(prepare)(vitest, report);
    try {
      return await usual(specs.filter((spec) => report.selects(spec.moduleId || spec[1])), ...rest);
    } catch (error) {
      report.addError('', error);
      report.isComplete = true;
      throw error;
    }
  });
}

function prepare(vitest, report) {
  let wasExcused = false;
  const finished = safely(() => {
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
  vitest.reporters.push({ onFinished: finished, onTestRunEnd: finished });
  report.finishAtExit((code) => (report.failsOtherwise = wasExcused && code !== 0));
  if (report.runsPastFailures) for (const each of [vitest, ...vitest.projects]) each.config.bail = 0;
}

function addFile(report, file) {
  const add = (task, titles) => {
    const { state, errors = [] } = task.result || {};
    if (task.type !== 'suite') {
      report.addTest(file.filepath, titles, OUTCOMES[state] || 'skipped', errors[0]);
      return;
    }
    if (state === 'fail' && errors.length) report.addError(file.filepath, errors[0]);
    for (const inner of task.tasks) add(inner, [...titles, inner.name]);
  };
  add(file, file.projectName ? [`[${file.projectName}]`] : []);
  const isProductCode = fs.readFileSync(file.filepath, 'utf8').includes('import.meta.vitest');
  if (isProductCode) report.testFiles.delete(report.relative(file.filepath));
}

module.exports = { install };
