// Keeps the probe in a package's script that sets NODE_OPTIONS itself, as jest with ES modules needs.
'use strict';

const path = require('path');
const { mainScript, wrap } = require('./hooks.cjs');

const PRELOAD = path.join(__dirname, 'preload.cjs');
const PACKAGE_MANAGER = /\/(npm-cli|npm|pnpm|yarn)(\.c?js)?$/;
// Only where a command begins, so not in a text that the script prints or searches for.
const ASSIGNMENT = /((?:^|&&|;)\s*(?:(?:cross-env|env|export)\s+)?(?:\w+=[^\s'"]*\s+)*NODE_OPTIONS=)/g;

function install() {
  const canBeQuoted = !/['"\\]/.test(PRELOAD);
  if (canBeQuoted && PACKAGE_MANAGER.test(mainScript())) wrap(require('child_process'), 'spawn', spawn);
}

function spawn(original, program, args, ...rest) {
  const isShellWithScript = Array.isArray(args) && args[0] === '-c' && typeof args[1] === 'string';
  if (isShellWithScript) return original(program, ['-c', withProbe(args[1]), ...args.slice(2)], ...rest);
  const [options] = rest;
  const isScript = typeof program === 'string' && options && options.shell;
  return original(isScript ? withProbe(program) : program, args, ...rest);
}

function withProbe(script) {
  return script.replace(ASSIGNMENT, (assignment, _group, offset) => {
    if (endsInsideQuotes(script.slice(0, offset))) return assignment;
    return `${assignment}'--require "${PRELOAD}" '`;
  });
}

function endsInsideQuotes(text) {
  const unquoted = text.replace(/'[^']*'|"[^"]*"/g, '');
  return /['"]/.test(unquoted);
}

module.exports = { install };
