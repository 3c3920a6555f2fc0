// Keeps the probe in a package's script that sets NODE_OPTIONS itself, as jest with ES modules needs.
'use strict';

const path = require('path');
const { mainScript, wrap } = require('./hooks.cjs');

const PACKAGE_MANAGER = /\/(npm-cli|npm|pnpm|yarn)(\.c?js)?$/;
// Only where a command begins, so not in a text that the script prints or searches for.
const ASSIGNMENT = /((?:^|&&|;)\s*(?:(?:cross-env|env|export)\s+)?(?:\w+=[^\s'"]*\s+)*NODE_OPTIONS=)/g;

function install() {
  const preload = path.join(__dirname, 'preload.cjs');
  if (!PACKAGE_MANAGER.test(mainScript()) || /['"\\]/.test(preload)) return;
  const withProbe = (script) => script.replace(ASSIGNMENT, (start, _, place) => {
    const isQuoted = /['"]/.test(script.slice(0, place).replace(/'[^']*'|"[^"]*"/g, ''));
    return isQuoted ? start : `${start}'--require "${preload}" '`;
  });
  wrap(require('child_process'), 'spawn', (usual, program, args, ...rest) => {
    const hasScript = Array.isArray(args) && args[0] === '-c' && typeof args[1] === 'string';
    if (hasScript) return usual(program, ['-c', withProbe(args[1]), ...args.slice(2)], ...rest);
    const isScript = typeof program === 'string' && rest[0] && rest[0].shell;
    return usual(isScript ? withProbe(program) : program, args, ...rest);
  });
}

module.exports = { install };
