// BullMQ under the load of job-load.mjs, with Troupe's defaults for retries and for keeping results.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Queue, Worker } from 'bullmq';
import { JobLoad } from '../../job-load.mjs';

const [redisUrl, port] = process.argv.slice(2);
const connection = { host: '127.0.0.1', port: Number(new URL(redisUrl).port) };
const defaultJobOptions = { attempts: 4, removeOnComplete: { age: 86_400 } };

const queues = {};
const load = new JobLoad((queue, delay) => queues[queue].add('empty', {}, { delay }));
for (const [name, concurrency] of Object.entries({ single: 1, many: 32 })) {
  queues[name] = new Queue(name, { connection, defaultJobOptions });
  await new Worker(name, async () => load.work(), { connection, concurrency }).waitUntilReady();
}

createServer(async (request, response) => {
  const { step, ...settings } = await json(request);
  response.end(JSON.stringify(await load[step](settings)));
}).listen(Number(port), '127.0.0.1');
