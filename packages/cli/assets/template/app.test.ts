import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from 'troupe-serve/testing';
import type { App } from './app.js';

test('rates a text', async () => {
  const app = await serve<App>('app.ts');
  try {
    const { score } = await app.handle.rate({ text: 'a great start' });
    assert.equal(score, 2);
  } finally {
    await app.close();
  }
});
