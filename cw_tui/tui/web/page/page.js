import { Connection } from "./connection.js";
import { translateKeys } from "./keys.js";
import { setUpPicker } from "./picker.js";
import { claimTabId } from "./tab.js";
import { openTerminal } from "./terminal.js";
import { scrollOnSwipe } from "./touch.js";

const { token, project } = document.body.dataset;
const plainTitle = document.title;

function showState(state) {
  document.body.dataset.state = state;
  if (state !== "open") document.title = `not connected · ${plainTitle}`;
}

const { terminal, sendTo } = await openTerminal();
const tabId = await claimTabId().catch(() => crypto.randomUUID()); // the browser may forbid storage
const address = `ws://${location.host}/${token}/panel/${project}?tab=${tabId}`;
const connection = new Connection(address, terminal, showState);
sendTo(connection);

terminal.onTitleChange((title) => (document.title = title));
translateKeys(terminal);
scrollOnSwipe(terminal);
setUpPicker(token, project, () => terminal.focus());
for (const button of document.querySelectorAll(".again")) {
  button.onclick = () => location.reload();
}
connection.open();
terminal.focus();
