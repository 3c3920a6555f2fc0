"use strict";

const { token, project } = document.body.dataset;
const picker = document.getElementById("project");
const terminal = document.querySelector(".textual-terminal");
const REFRESH_MS = 5000;

async function listProjects() {
  const choices = await (await fetch(`/${token}/projects`)).json();
  if (document.activeElement === picker) return; // the list must not move while it is open
  picker.replaceChildren(...choices.map(({ key, label }) => new Option(label, key, false, key === project)));
}

picker.onchange = () => (location.search = new URLSearchParams({ token, project: picker.value }));
document.getElementById("again").onclick = () => location.reload();

// The terminal measures its cells once, so the font has to be there first.
const startTerminal = window.onload;
window.onload = async () => {
  if (innerWidth < 600) terminal.dataset.fontSize = 10;
  await document.fonts.load('1em "Roboto Mono"');
  startTerminal();
};

// The terminal tells the panel of its focus, so that has to wait until the panel is there.
new MutationObserver((changes, observer) => {
  if (!document.body.classList.contains("-first-byte")) return;
  observer.disconnect();
  terminal.querySelector("textarea").focus();
}).observe(document.body, { attributes: true });

listProjects();
setInterval(() => document.hidden || listProjects().catch(() => {}), REFRESH_MS);
