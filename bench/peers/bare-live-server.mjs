// The ceiling for apps/live.mjs: the same work, in one process with nothing in between.
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

const server = createServer((request, response) => {
  let bytes = 0;
  request.on('data', (piece) => {
    bytes += piece.length;
  });
  request.on('end', () => response.end(`${bytes}`));
}).listen(Number(process.argv[2]), '127.0.0.1');

new WebSocketServer({ server }).on('connection', (socket) => {
  socket.on('message', (message, binary) => socket.send(message, { binary }));
  socket.on('error', () => {});
});
