// The ceiling: the same work as the echo application, in one process with nothing in between.
import { createServer } from 'node:http';

/** What the batched model takes for one item. */
function runModel() {
  const until = performance.now() + 5.1;
  while (performance.now() < until);
}

createServer((request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    if (request.url === '/batched') runModel();
    const type = request.headers['content-type'];
    const bytes = Buffer.concat(chunks);
    const body = type === 'application/json' ? JSON.stringify(JSON.parse(bytes)) : bytes;
    response.writeHead(200, { 'content-type': type, 'content-length': Buffer.byteLength(body) });
    response.end(body);
  });
}).listen(Number(process.argv[2]), '127.0.0.1');
