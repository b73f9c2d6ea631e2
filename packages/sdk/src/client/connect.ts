import { callField, type Field } from './call-field.js';
import type { Client } from './client.js';
import { Exchange } from './exchange.js';
import { type ClientJob, followJob } from './follow-job.js';
import {
  type ClientCallOptions,
  type ClientOptions,
  checkCallOptions,
  checkClientOptions,
  type Settings,
} from './options.js';

/**
 * A client of the application at `url`, which ends in its route prefix. In a page, `url` may be a
 * path. Give `typeof` the application's default export as `App`. Nothing is sent until a call.
 */
export function connect<App>(url: string | URL, options: ClientOptions = {}): Client<App> {
  const base = String(url);
  if (!/^(https?:\/\/[^/]|\.{0,2}\/)/i.test(base)) {
    throw new TypeError(`connect() takes a URL such as http://localhost:8000/shop, not "${base}".`);
  }
  return makeClient(base, { ...checkClientOptions(options) }) as Client<App>;
}

/** An object on which any name is a field of the application, and `$` names are the client's own. */
function makeClient(base: string, settings: Settings): object {
  const own = {
    $with: (added: ClientCallOptions): object =>
      makeClient(base, { ...settings, ...checkCallOptions(added) }),
    $job: (field: string, id: string): ClientJob<unknown> => followJob(base, settings, field, id),
  };
  const fields = new Map<string, unknown>();
  return new Proxy(own, {
    get(_own, name) {
      // So that awaiting, logging or serializing a client calls nothing.
      if (typeof name === 'symbol' || name in own || /^(\$|then$|toJSON$)/.test(name)) {
        return Reflect.get(own, name);
      }
      // The same function each time, since UI frameworks compare them.
      if (!fields.has(name)) {
        const field: Field = { name, takesStream: false };
        fields.set(name, (input: unknown, options: unknown) =>
          callField(new Exchange(base, settings), field, input, options),
        );
      }
      return fields.get(name);
    },
  });
}
