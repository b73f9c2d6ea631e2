import { readFile } from 'node:fs/promises';
import { api, batch, context, deployment, ServeError } from 'troupe-serve';
import { z } from 'zod';

/** One instance for each value of the x-troupe-key header: a tenant's own ticket classifier. */
class TenantModel {
  #keywords: [label: string, words: string[]][] = [];

  async setup(): Promise<void> {
    const { key = '', log } = context();
    const unknown = new ServeError(404, 'This tenant has no model.');
    // The key is the client's text, so it is checked before it goes into a path.
    if (!/^[a-z0-9-]{1,64}$/.test(key)) throw unknown;
    const file = new URL(`models/${key}.json`, import.meta.url);
    const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOENT' ? unknown : error;
    });
    this.#keywords = Object.entries(JSON.parse(text));
    log.info('Model loaded', { tenant: key });
  }

  teardown(): void {
    context().log.info('Model unloaded', { tenant: context().key });
  }

  // Each instance has its own queue, so a batch never mixes tenants.
  classify = api(
    { input: z.object({ text: z.string() }) },
    batch({ maxSize: 16 }, (tickets: { text: string }[]) =>
      tickets.map(({ text }) => ({ label: this.#labelOf(text) })),
    ),
  );

  #labelOf(text: string): string {
    const words = new Set(text.toLowerCase().split(/\W+/));
    const match = this.#keywords.find(([, keywords]) => keywords.some((word) => words.has(word)));
    return match?.[0] ?? 'other';
  }
}

export default deployment(TenantModel, { multiplex: { maxPerReplica: 2 } }).bind();
