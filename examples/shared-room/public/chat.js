const RETRY_MS = 1000;
/** A `ServeError` closes a socket with 4000 + its status. Asking again would not mend a 400. */
const BAD_REQUEST = 4400;

const room = new URLSearchParams(location.search).get('room') || 'lobby';
const status = document.querySelector('[role=status]');
const list = document.querySelector('ol');
const form = document.querySelector('form');

/** What this tab has said and not yet seen in the room, by id. Each new socket sends it again. */
const unsaved = new Map();
let saved = [];
let socket;

function connect() {
  const url = new URL(`join?${new URLSearchParams({ room })}`, location.href);
  url.protocol = url.protocol.replace('http', 'ws');
  socket = new WebSocket(url);
  socket.onopen = () => {
    for (const message of unsaved.values()) send(message);
  };
  socket.onmessage = ({ data }) => {
    saved = JSON.parse(data).messages;
    for (const { id } of saved) unsaved.delete(id);
    status.textContent = 'Connected';
    render();
  };
  socket.onclose = ({ code, reason }) => {
    status.textContent = code === BAD_REQUEST ? reason : 'Reconnecting…';
    // At random, so that a replica's sockets do not all come back at once.
    if (code !== BAD_REQUEST) setTimeout(connect, RETRY_MS * (0.5 + Math.random()));
  };
}

function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function render() {
  const wasAtEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - 1;
  list.replaceChildren(...[...saved, ...unsaved.values()].map(rowOf));
  if (wasAtEnd) list.scrollTop = list.scrollHeight;
}

/** Text goes in by `textContent`, so it is never markup, and in `bdi`, so it cannot turn its row around. */
function rowOf({ id, name, text }) {
  const row = document.createElement('li');
  row.classList.toggle('unsaved', unsaved.has(id));
  for (const textContent of [name, text]) {
    row.append(Object.assign(document.createElement('bdi'), { textContent }));
  }
  return row;
}

form.onsubmit = (event) => {
  event.preventDefault();
  // A page on plain HTTP has no `crypto.randomUUID`.
  const id = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const message = { id, ...Object.fromEntries(new FormData(form)) };
  form.elements.text.value = '';
  unsaved.set(id, message);
  send(message);
  render();
};

document.querySelector('h1').textContent = room;
connect();
