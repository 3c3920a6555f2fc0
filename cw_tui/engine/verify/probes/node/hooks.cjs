// Ways into a process that change nothing for it.
'use strict';

const fs = require('fs');
const Module = require('module');

const ENDED_BY_SIGPIPE = 141;
const exitHandlers = [];
const loadHandlers = [];

/** A version of a runner that cw does not know must run as it would without cw. */
function safely(action) {
  return function (...args) {
    try {
      return action.apply(this, args);
    } catch (error) {
      return undefined;
    }
  };
}

/** Replaces a method with `wrapper`, whose first argument is the usual method, bound to its object. */
function wrap(owner, name, wrapper) {
  const usual = owner[name];
  if (typeof usual !== 'function') return;
  owner[name] = function (...args) {
    return wrapper.call(this, usual.bind(this), ...args);
  };
}

/** The same for an export, which a bundler may have made read-only. */
function wrapExport(module, name, wrapper) {
  const usual = module.exports[name];
  if (typeof usual !== 'function') return;
  const properties = Object.getOwnPropertyDescriptors(module.exports);
  properties[name] = { value: (...args) => wrapper(usual, ...args), enumerable: true };
  module.exports = Object.defineProperties({}, properties);
}

function afterLoading(pattern, handler) {
  if (!loadHandlers.length) {
    const usual = Module.prototype.load;
    Module.prototype.load = function (filename) {
      const result = usual.apply(this, arguments);
      const file = String(filename).replace(/\\/g, '/');
      for (const each of loadHandlers) if (each.pattern.test(file)) each.handler(this);
      return result;
    };
  }
  loadHandlers.push({ pattern, handler: safely(handler) });
}

/** The handler gets the exit code after all listeners, since runners set the code in theirs. */
function atExit(handler) {
  exitHandlers.push(safely(handler));
}

function watchExit() {
  const usual = process.emit;
  let lostItsReader = false;
  process.emit = function (event, value) {
    const result = usual.apply(this, arguments);
    if (event === 'uncaughtExceptionMonitor') {
      lostItsReader = Boolean(value) && value.code === 'EPIPE' && isStdoutClosed();
    } else if (event === 'exit') {
      // Node ignores SIGPIPE and throws instead, which would look like a failure in `node x.js | head`.
      if (lostItsReader && value) process.exitCode = ENDED_BY_SIGPIPE;
      for (const handler of exitHandlers.splice(0)) handler(Number(process.exitCode || 0));
    }
    return result;
  };
}

function isStdoutClosed() {
  return safely(fs.writeSync)(1, '\n') === undefined;
}

function mainScript() {
  return (safely(fs.realpathSync)(process.argv[1]) || '').replace(/\\/g, '/');
}

module.exports = { afterLoading, atExit, mainScript, safely, watchExit, wrap, wrapExport };
