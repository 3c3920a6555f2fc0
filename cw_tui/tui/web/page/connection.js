// The WebSocket to this tab's panel. One that drops is opened again.

const RETRY_MS = 1000;
// The close codes of panels.py.
const PANEL_ENDED = 4000;
const PANEL_MOVED = 4001;

export class Connection {
  #address;
  #terminal;
  #onState;
  #socket;
  #hasDrawn = false;

  constructor(address, terminal, onState) {
    this.#address = address;
    this.#terminal = terminal;
    this.#onState = onState;
  }

  open() {
    const { cols, rows } = this.#terminal;
    this.#socket = new WebSocket(`${this.#address}&width=${cols}&height=${rows}`);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onmessage = ({ data }) => this.#draw(data);
    this.#socket.onclose = ({ code }) => this.#closed(code);
    this.#socket.addEventListener("message", () => this.#greet(), { once: true });
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  // What changed while there was no panel to tell.
  #greet() {
    const { cols, rows, textarea } = this.#terminal;
    this.send(JSON.stringify(["resize", { width: cols, height: rows }]));
    if (document.activeElement === textarea) this.send(JSON.stringify(["focus"]));
    this.#hasDrawn = true;
    this.#onState("open");
  }

  #draw(data) {
    this.#terminal.write(new Uint8Array(data));
  }

  #closed(code) {
    if (code === PANEL_ENDED) {
      this.#onState(this.#hasDrawn ? "closed" : "failed");
    } else if (code === PANEL_MOVED) {
      this.#onState("moved");
    } else {
      this.#onState("lost");
      setTimeout(() => this.open(), RETRY_MS);
    }
  }
}
