// Loaded by each Node.js that a verify command starts. It hooks into a test runner if one turns up.
'use strict';

const isWanted = process.env.CW_RESULTS || process.env.CW_RESULTS_FOR_NODE_TEST;
const isSupported = parseInt(process.versions.node, 10) >= 14;

if (isWanted && isSupported && require('worker_threads').isMainThread) {
  const { safely, watchExit } = require('./hooks.cjs');
  safely(watchExit)();
  for (const probe of ['node_test', 'jest', 'mocha', 'vitest', 'scripts']) {
    safely(() => require(`./${probe}.cjs`).install())();
  }
}
