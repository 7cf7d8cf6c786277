// The call's socket. It reconnects by itself for as long as the server holds the call.

const RETRY_MS = 1000;
// The server sends something every two seconds.
const QUIET_MS = 10000;
export const CLOSE = { pageClosed: 4001, microphoneLost: 4002, givenUp: 4000 };

export class Connection {
  #socket = null;
  #timer;
  #lostAt = null;
  #options;

  constructor(options) {
    this.#options = options;
    this.#connect();
  }

  send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(message instanceof ArrayBuffer ? message : JSON.stringify(message));
    return true;
  }

  close(code = CLOSE.givenUp) {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close(code);
    this.#socket = null;
  }

  #connect() {
    const { path, start, onMessage } = this.#options;
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.send(start);
    socket.onclose = () => this.#lose();
    socket.onmessage = ({ data }) => {
      this.#lostAt = null;
      this.#watch();
      onMessage(typeof data === "string" ? JSON.parse(data) : { type: "audio", bytes: data });
    };
    this.#socket = socket;
    this.#watch();
  }

  #watch() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(), QUIET_MS);
  }

  #lose() {
    const { resumeSecs, onDropped, onLost } = this.#options;
    this.close();
    this.#lostAt ??= Date.now();
    if (Date.now() - this.#lostAt > resumeSecs * 1000) return onLost();
    onDropped();
    this.#timer = setTimeout(() => this.#connect(), RETRY_MS);
  }
}
