import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';

/** Batches of JSON values that wait on disk, and can be read again and again. */
export class Spool<Item> {
  readonly #sizes: number[] = [];

  private constructor(private readonly file: FileHandle) {}

  static async open<Item>(): Promise<Spool<Item>> {
    const path = join(tmpdir(), `troupe-import-${randomUUID()}`);
    const file = await open(path, 'wx+', 0o600).catch(explain);
    // With no name, the file and the users' data in it go however this process ends.
    await unlink(path);
    return new Spool(file);
  }

  async add(batch: readonly Item[]): Promise<void> {
    const bytes = Buffer.from(JSON.stringify(batch));
    await this.file.appendFile(bytes).catch(explain);
    this.#sizes.push(bytes.length);
  }

  async *batches(): AsyncGenerator<Item[]> {
    let position = 0;
    for (const size of this.#sizes) {
      const { buffer } = await this.file.read(Buffer.alloc(size), 0, size, position);
      position += size;
      yield JSON.parse(buffer.toString());
    }
  }

  close(): Promise<void> {
    return this.file.close();
  }
}

function explain(error: unknown): never {
  throw new OperatorError(
    `Cannot keep the input in ${tmpdir()}: ${messageOf(error)}. Set TMPDIR to a folder with room.`,
  );
}
