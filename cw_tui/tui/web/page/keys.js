// Keys that people expect to work as on any web page, where a terminal would send something else.

const CTRL_C = "\x03";
const CTRL_J = "\n";
const CTRL_W = "\x17";

export function translateKeys(terminal) {
  // The handler returns whether the terminal should take the key.
  terminal.attachCustomKeyEventHandler((event) => {
    if (event.type !== "keydown" || event.isComposing) return true;
    const isCopyOfSelection = isChord(event, "C") && terminal.hasSelection();
    if (isCopyOfSelection || isChord(event, "V")) return false; // the browser copies and pastes
    const replacement = replacementFor(event);
    if (!replacement) return true;
    event.preventDefault();
    terminal.input(replacement);
    return false;
  });
}

function replacementFor(event) {
  const { key, shiftKey, ctrlKey, altKey, metaKey } = event;
  if (key === "Enter" && (shiftKey || ctrlKey || altKey || metaKey)) return CTRL_J;
  if (key === "Backspace" && (ctrlKey || altKey)) return CTRL_W;
  if (isChord(event, "C")) return CTRL_C;
  return null;
}

// `keyCode` names the Latin letter in a Cyrillic layout too. Windows reports AltGr as Ctrl+Alt.
function isChord(event, letter) {
  return (event.ctrlKey || event.metaKey) && !event.altKey && event.keyCode === letter.charCodeAt(0);
}
