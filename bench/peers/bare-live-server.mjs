// The ceiling for apps/live.mjs: the same work, in one process with nothing in between.
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

/** Stands for a replica that does nothing, to show what the step to another process costs. */
let sink;

const server = createServer((request, response) => {
  if (request.url === '/relayed') {
    sink ??= spawn(process.execPath, ['-e', 'process.stdin.resume()']);
    request.pipe(sink.stdin, { end: false });
  }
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
