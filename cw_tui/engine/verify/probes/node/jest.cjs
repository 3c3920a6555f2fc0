// Reads jest, by watching it add up its results. An option for a reporter would displace the project's own.
'use strict';

const { afterLoading, safely, wrap, wrapExport } = require('./hooks.cjs');
const { Report } = require('./report.cjs');

const OUTCOMES = { passed: 'passed', failed: 'failed' };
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
    wrapExport(module, 'addResult', (usual, total, file) => {
      if (isRunning) safely(addFile)(file);
      return usual(total, file);
    });
  });
  afterLoading(/\/@jest\/reporters\/build\/index\.js$/, (module) => {
    // That is how a coverage threshold fails the run.
    wrap(module.exports.BaseReporter.prototype, '_setError', (usual, error) => {
      if (report) report.failsOtherwise = true;
      return usual(error);
    });
  });
}

async function runCLI(usual, argv, ...rest) {
  const runsNoTests = argv.listTests || argv.showConfig || argv.clearCache;
  const own = runsNoTests ? undefined : Report.begin();
  if (!own) return usual(argv, ...rest);
  report = own;
  isRunning = true;
  own.finishAtExit((code) => {
    // jest exits on the spot if it finds no test, and with --bail.
    const hasBailed = code !== 0 && !own.runsPastFailures && own.failures.length > 0;
    if (hasBailed || filesFound === 0) own.isComplete = true;
  });
  try {
    return await usual(own.runsPastFailures ? { ...argv, bail: 0 } : argv, ...rest);
  } catch (error) {
    own.addError('', error);
    throw error;
  } finally {
    own.isComplete = true;
    isRunning = false;
  }
}

async function findTests(usual, ...args) {
  const found = await usual(...args);
  if (!isRunning || !Array.isArray(found.tests)) return found;
  const tests = found.tests.filter((test) => report.selects(test.path));
  filesFound = (filesFound || 0) + tests.length;
  return report.only ? { ...found, tests } : found;
}

function addFile(file) {
  for (const test of file.testResults) {
    const message = (test.failureMessages || [])[0];
    report.addTest(file.testFilePath, [...test.ancestorTitles, test.title], OUTCOMES[test.status] || 'skipped', message);
  }
  if (file.testExecError) report.addError(file.testFilePath, errorOf(file.testExecError));
}

/** Of an error in a hook, jest keeps only the stack. */
function errorOf(error) {
  return error.message ? error : error.stack;
}

module.exports = { install };
