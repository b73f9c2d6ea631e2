import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { defer } from '../support/cleanup.js';
import { succeed } from '../support/process.js';
import { TemporaryFolder } from '../support/project.js';

export interface Registry {
  url: string;
  /** By default, the package exports its own version. */
  publish(name: string, version: string, more?: object, code?: string): Promise<void>;
}

/** An npm registry on loopback, for real package managers to install from. */
export async function startRegistry(): Promise<Registry> {
  const documents = new Map<string, string | Buffer>();
  const versions = new Map<string, object>();
  const server = createServer((request, response) => {
    const body = documents.get(request.url ?? '');
    const type = Buffer.isBuffer(body) ? 'application/octet-stream' : 'application/json';
    response.writeHead(body ? 200 : 404, { 'content-type': type }).end(body ?? '{}');
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  defer(() => server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const publish: Registry['publish'] = async (name, version, more = {}, code = undefined) => {
    const folder = new TemporaryFolder({
      'package/package.json': JSON.stringify({ name, version, ...more }),
      'package/index.js': code ?? `module.exports = '${version}';`,
    });
    await succeed('tar', ['-czf', 'package.tgz', 'package'], { cwd: folder.root });
    const tarball = readFileSync(folder.path('package.tgz'));
    const path = `/${name}/-/${name}-${version}.tgz`;
    const dist = {
      tarball: url + path,
      shasum: createHash('sha1').update(tarball).digest('hex'),
      integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}`,
    };
    const all = { ...versions.get(name), [version]: { name, version, ...more, dist } };
    const time = Object.fromEntries(Object.keys(all).map((each) => [each, '2020-01-01T00:00:00Z']));
    versions.set(name, all);
    documents.set(path, tarball);
    const document = { name, 'dist-tags': { latest: version }, versions: all, time };
    documents.set(`/${name}`, JSON.stringify(document));
  };
  return { url, publish };
}
