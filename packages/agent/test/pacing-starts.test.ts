import assert from 'node:assert/strict';
import { StartQueue, type Turn } from '../src/start-queue.js';

const join = (queue: StartQueue, deployment: string, count: number): Turn[] =>
  Array.from({ length: count }, () => queue.join(deployment));
const granted = (turns: Turn[]): number => turns.filter((turn) => turn.granted).length;

describe('the queue of starts', () => {
  it('lets two of 500 start on each core, and one more for each that ends', () => {
    const turns = join(new StartQueue(2), 'Model', 500);
    assert.equal(granted(turns), 4);
    turns[0]!.end();
    turns[0]!.end();
    assert.equal(granted(turns), 5);
  });

  it("does not keep a deployment's first start behind a crowd of another's", () => {
    const queue = new StartQueue(1);
    const crowd = join(queue, 'Model', 500);
    const others = join(queue, 'Front', 2);
    assert.deepEqual([granted(crowd), granted(others)], [2, 1]);
  });

  it('bounds first starts too', () => {
    const queue = new StartQueue(1);
    assert.equal(granted(Array.from({ length: 50 }, (_, index) => queue.join(`D${index}`))), 4);
  });

  it('wakes a start that is called off while it waits, and grants no turn for it', async () => {
    const turns = join(new StartQueue(1), 'Model', 4);
    turns[2]!.end();
    await turns[2]!.ready;
    assert.equal(granted(turns), 2);
  });
});
