// The terminal is the xterm.js inside textual.js.

const PHONE_WIDTH = 600;
const LOWEST_CONTRAST = 4.5;
const element = document.querySelector(".textual-terminal");
const startTextual = window.onload;
window.onload = null;

export let terminal;

export async function openTerminal() {
  element.dataset.fontSize = innerWidth < PHONE_WIDTH ? 10 : 15;
  await document.fonts.load('1em "Roboto Mono"'); // the terminal measures its cells only once
  const client = startUnconnected();
  terminal = client.terminal;
  terminal.options.minimumContrastRatio = LOWEST_CONTRAST;
  terminal.options.macOptionClickForcesSelection = true;
  element.addEventListener("mousemove", keepSelection, { capture: true });
  // The client reports keys, size and focus through its socket's `send`.
  return { terminal, sendTo: (connection) => (client.socket = connection) };
}

// textual.js exports nothing, and cannot reconnect. So its client is caught as it stores its terminal.
function startUnconnected() {
  let client;
  Object.defineProperty(Object.prototype, "terminal", {
    configurable: true,
    set(value) {
      delete Object.prototype.terminal;
      client = Object.assign(this, { terminal: value, connect() {} });
    },
  });
  startTextual();
  return client;
}

// A move of the mouse is input to the panel, and any input clears the selection.
function keepSelection(move) {
  if (terminal.hasSelection() && !move.buttons) move.stopPropagation();
}
