// Helpers for hooking into a process without changing how it behaves.
'use strict';

const fs = require('fs');
const Module = require('module');

const SIGPIPE_EXIT_CODE = 141;
const exitHandlers = [];
const loadHandlers = [];

/** The same function, but it never throws: a runner that cw does not know must run as it would without cw. */
function safely(action) {
  return function (...args) {
    try {
      return action.apply(this, args);
    } catch (error) {
      return undefined;
    }
  };
}

/** Replaces a method with `wrapper`, whose first argument is the original method, bound to its object. */
function wrap(owner, name, wrapper) {
  const original = owner[name];
  if (typeof original !== 'function') return;
  owner[name] = function (...args) {
    return wrapper.call(this, original.bind(this), ...args);
  };
}

/** The same for an export, which a bundler may have made read-only. */
function wrapExport(module, name, wrapper) {
  const original = module.exports[name];
  if (typeof original !== 'function') return;
  const properties = Object.getOwnPropertyDescriptors(module.exports);
  properties[name] = { value: (...args) => wrapper(original, ...args), enumerable: true };
  module.exports = Object.defineProperties({}, properties);
}

/** Calls `handler` with each module whose file matches, once it has loaded. */
function afterLoading(pattern, handler) {
  if (!loadHandlers.length) watchLoading();
  loadHandlers.push({ pattern, handler: safely(handler) });
}

function watchLoading() {
  const original = Module.prototype.load;
  Module.prototype.load = function (filename) {
    const result = original.apply(this, arguments);
    const file = withForwardSlashes(String(filename));
    for (const { pattern, handler } of loadHandlers) {
      if (pattern.test(file)) handler(this);
    }
    return result;
  };
}

/** The handler gets the exit code after all listeners, since runners set the code in theirs. */
function atExit(handler) {
  exitHandlers.push(safely(handler));
}

function watchExit() {
  const original = process.emit;
  let diedOfClosedPipe = false;
  process.emit = function (event, value) {
    const result = original.apply(this, arguments);
    if (event === 'uncaughtExceptionMonitor') {
      diedOfClosedPipe = Boolean(value) && value.code === 'EPIPE' && isStdoutClosed();
    } else if (event === 'exit') {
      // Node ignores SIGPIPE and throws instead, which would look like a failure in `node x.js | head`.
      if (diedOfClosedPipe && value) process.exitCode = SIGPIPE_EXIT_CODE;
      for (const handler of exitHandlers.splice(0)) {
        handler(Number(process.exitCode || 0));
      }
    }
    return result;
  };
}

function isStdoutClosed() {
  return safely(fs.writeSync)(1, '\n') === undefined;
}

function mainScript() {
  const script = safely(fs.realpathSync)(process.argv[1]);
  return withForwardSlashes(script || '');
}

function withForwardSlashes(file) {
  return file.replace(/\\/g, '/');
}

module.exports = { afterLoading, atExit, mainScript, safely, watchExit, wrap, wrapExport };
