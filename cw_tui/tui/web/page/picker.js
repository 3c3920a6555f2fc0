// The list of projects. It is no <select>, which does not tell when it closes with nothing changed.

const ARROW_STEPS = { ArrowDown: 1, ArrowUp: -1 };
const header = document.querySelector("header");
const list = document.getElementById("projects");

export function setUpPicker(token, currentKey, focusPanel) {
  function linkTo({ key, label }) {
    const link = document.createElement("a");
    link.textContent = label;
    link.href = `/?${new URLSearchParams({ token, project: key })}`;
    link.ariaCurrent = key === currentKey;
    if (key === currentKey) link.onclick = stayHere;
    return link;
  }

  async function listProjects() {
    const response = await fetch(`/${token}/projects`);
    const projects = await response.json();
    list.replaceChildren(...projects.map(linkTo));
    list.querySelector("[aria-current=true]")?.focus();
  }

  header.onmousedown = (event) => event.preventDefault(); // a click here does not take the keys from the panel
  list.onkeydown = moveWithArrows;
  list.ontoggle = ({ newState }) => {
    if (newState === "open") {
      listProjects().catch(() => (list.textContent = "No connection to cw ui."));
    } else {
      list.replaceChildren();
      focusPanel();
    }
  };
}

function stayHere(click) {
  click.preventDefault();
  list.hidePopover();
}

function moveWithArrows(event) {
  const step = ARROW_STEPS[event.key];
  if (!step) return;
  event.preventDefault();
  const links = [...list.children];
  links[links.indexOf(document.activeElement) + step]?.focus();
}
