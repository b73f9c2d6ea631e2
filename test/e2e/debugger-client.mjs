// Attaches to an inspector, makes a request that fails, and prints where the replica paused. It is a
// process of its own because Node.js 20 has WebSocket only behind a flag.
import { EventEmitter, once } from 'node:events';
import { SourceMap } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';

/** Longer than the agent would wait for any replica that it was not told to leave alone. */
const PAUSE_MS = 2500;

const [inspectorUrl, failingUrl] = process.argv.slice(2);
const socket = new WebSocket(inspectorUrl);
const inspector = new EventEmitter();
socket.onmessage = ({ data }) => {
  const { id, method, params, result } = JSON.parse(data);
  inspector.emit(method ?? id, params ?? result);
};
let lastId = 0;
async function send(method, params) {
  socket.send(JSON.stringify({ id: ++lastId, method, params }));
  return (await once(inspector, lastId))[0];
}

const sourceMaps = new Map();
inspector.on('Debugger.scriptParsed', ({ scriptId, sourceMapURL }) =>
  sourceMaps.set(scriptId, sourceMapURL),
);
await once(socket, 'open');
await send('Debugger.enable');

const pausing = once(inspector, 'Debugger.paused');
const headers = { 'content-type': 'application/json' };
const response = fetch(failingUrl, { method: 'POST', headers, body: '{"id":7}' });
const [{ callFrames }] = await pausing;
const { callFrameId, location } = callFrames[0];
const expression = '[error.message, args, this.label]';
const { result } = await send('Debugger.evaluateOnCallFrame', {
  callFrameId,
  expression,
  returnByValue: true,
});
const map = new SourceMap(await (await fetch(sourceMaps.get(location.scriptId))).json());
const { originalSource, originalLine } = map.findEntry(location.lineNumber, location.columnNumber);

const { status } = await response;
await sleep(PAUSE_MS);
await send('Debugger.resume');
console.log(
  JSON.stringify({ source: originalSource, line: originalLine + 1, values: result.value, status }),
);
socket.close();
