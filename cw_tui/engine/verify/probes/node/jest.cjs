// Reads jest, by watching it add up its results. An option for a reporter would replace the project's own.
'use strict';

const { afterLoading, safely, wrap, wrapExport } = require('./hooks.cjs');
const { RunnerReport } = require('./report.cjs');

const OUTCOMES = { passed: 'passed', failed: 'failed' };
/** That of the latest run. */
let report;
/** Undefined until jest has searched. */
let filesFound;
let isRunning = false;

function install() {
  afterLoading(/\/@jest\/core\/build\/(index|jest)\.js$/, (module) => {
    wrap(module.exports.SearchSource.prototype, 'getTestPaths', findTests);
    wrapExport(module, 'runCLI', runCLI);
  });
  afterLoading(/\/@jest\/test-result\/build\/index\.js$/, (module) => {
    wrapExport(module, 'addResult', (original, total, file) => {
      if (isRunning) safely(addFile)(file);
      return original(total, file);
    });
  });
  afterLoading(/\/@jest\/reporters\/build\/index\.js$/, (module) => {
    // That is how a coverage threshold fails the run.
    wrap(module.exports.BaseReporter.prototype, '_setError', (original, error) => {
      if (report) report.failsOtherwise = true;
      return original(error);
    });
  });
}

async function runCLI(original, argv, ...rest) {
  const runsNoTests = argv.listTests || argv.showConfig || argv.clearCache;
  if (runsNoTests) return original(argv, ...rest);
  const thisReport = RunnerReport.begin();
  if (!thisReport) return original(argv, ...rest);
  report = thisReport;
  isRunning = true;
  thisReport.finishAtExit((code) => {
    // jest exits on the spot if it finds no test, and with --bail.
    const hasBailed = code !== 0 && !thisReport.runsPastFailures && thisReport.failures.length > 0;
    if (hasBailed || filesFound === 0) thisReport.isComplete = true;
  });
  try {
    return await original(thisReport.runsPastFailures ? { ...argv, bail: 0 } : argv, ...rest);
  } catch (error) {
    thisReport.addError('', error);
    throw error;
  } finally {
    thisReport.isComplete = true;
    isRunning = false;
  }
}

async function findTests(original, ...args) {
  const found = await original(...args);
  if (!isRunning || !Array.isArray(found.tests)) return found;
  const tests = found.tests.filter((test) => report.selects(test.path));
  filesFound = (filesFound || 0) + tests.length;
  return report.only ? { ...found, tests } : found;
}

function addFile(file) {
  for (const test of file.testResults) {
    const titles = [...test.ancestorTitles, test.title];
    const outcome = OUTCOMES[test.status] || 'skipped';
    const [message] = test.failureMessages || [];
    report.addTest(file.testFilePath, titles, outcome, message);
  }
  if (file.testExecError) report.addError(file.testFilePath, errorOf(file.testExecError));
}

/** Of an error in a hook, jest keeps only the stack. */
function errorOf(error) {
  return error.message ? error : error.stack;
}

module.exports = { install };
