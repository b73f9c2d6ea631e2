// The files for loading-code.test.ts. Each probe is a module whose default export is its findings.
const MODULE = '{ "type": "module" }';
const FIELDS = 'class Fields { unset?: string }\nconst fields = Object.keys(new Fields());';

const api = {
  'package.json': '{ "type": "module", "imports": { "#own/*": "./src/*.js" } }',
  'tsconfig.json': `{
    // With a comment, and a comma too many.
    "extends": "../tsconfig.base.json",
    "compilerOptions": { "paths": { "@/*": ["./src/*"] }, "jsxFactory": "apiTag", },
  }`,
  'app.js': `
    import { fork } from 'node:child_process';
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    import { api, deployment } from 'troupe-serve';
    class Probes {
      probe = api(({ name }) => import('./' + name).then((found) => found.default, String));
      start = api(async ({ kind, file }) => {
        const url = new URL(file, import.meta.url);
        return (await once(kind === 'fork' ? fork(url) : new Worker(url), 'message'))[0];
      });
    }
    export default deployment(Probes).bind();`,
  'src/a.ts': "export const a: string = 'a';",
  'src/folder/index.ts': "export default 'index' as string;",
  'src/data.json': '{ "seven": 7 }',
  'node_modules/unbuilt/package.json': '{ "type": "module", "main": "src/main.js" }',
  'node_modules/unbuilt/src/main.ts': "export default 'source' as string;",
  'specifiers.js': `
    import { a as asBuilt } from './src/a.js';
    import { a as bare } from './src/a';
    import index from './src/folder';
    import { a as aliased } from '@/a';
    import { a as mapped } from '#own/a';
    import { seven } from './src/data.json';
    import unbuilt from 'unbuilt';
    import { createRequire } from 'node:module';
    const required = createRequire(import.meta.url)('@/a.js').a;
    export default [asBuilt, bare, index, aliased, mapped, seven, unbuilt, required];`,
  'view.tsx': `
    import { a } from '@/a.js';
    ${FIELDS}
    const apiTag = (name: string) => 'api:' + name;
    export default { alias: a, fields, jsx: <b /> };`,
  'settings.ts': `
    import api from './view.js';
    import lib from '../lib/view.js';
    import referenced from '../solution/server/fields.js';
    export default { api, lib, referenced };`,
  'interop.ts': `
    import { createRequire } from 'node:module';
    import byDefault, { own, passedOn, count, inCommonJs, later } from '../old/old.js';
    import assigned from '../old/assigned.cjs';
    const counts = [
      count(),
      createRequire(import.meta.url)('../old/old').count(),
      (await import('../old/counter.js')).count(),
    ];
    export default { names: [own, passedOn, byDefault.default], assigned, counts, inCommonJs, later: await later };`,
  'names.ts': `
    import { runInNewContext } from 'node:vm';
    import { Selfish } from '../old/selfish.js';
    function twin() { return function twin() {}; }
    const sent = () => { const inner = () => {}; return inner.name; };
    export default [Selfish.name, twin().name, runInNewContext('(' + sent + ')()')];`,
  'child.ts': `
    import { parentPort } from 'node:worker_threads';
    import { fromNode } from 'troupe-serve/node';
    import { a } from '@/a.js';
    const found: string[] = [a, typeof fromNode];
    parentPort ? parentPort.postMessage(found) : process.send(found);`,
  'surroundings.ts': `
    import { execFileSync } from 'node:child_process';
    const script = 'JSON.stringify(Object.keys(require.cache))';
    const loaded = execFileSync(process.execPath, ['-p', script], { encoding: 'utf8' }).trim();
    export default [typeof process.send, process.argv.slice(2), process.env.NODE_OPTIONS ?? loaded];`,
  'warm.ts': `
    import { createRequire } from 'node:module';
    const require = createRequire(import.meta.url);
    require('./warmed.cts');
    process.send(Object.keys(require.cache).some((file) => file.includes('/esbuild/')));`,
  'warmed.cts': 'const unused: number = 1;',
};

const lib = {
  'package.json': MODULE,
  'tsconfig.json': JSON.stringify({
    extends: '../tsconfig.base.json',
    compilerOptions: {
      paths: { '@/*': ['./inside/*'] },
      jsxFactory: 'libTag',
      useDefineForClassFields: false,
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
    },
  }),
  'inside/a.ts': "export const a: string = 'lib';",
  'view.tsx': `
    import { a } from '@/a.js';
    ${FIELDS}
    const libTag = (name: string) => 'lib:' + name;
    export default { alias: a, fields, jsx: <i /> };`,
  'parts.ts':
    'export class Engine { power = 90 }\nexport interface Options { fast: boolean }\nexport enum Seats { Two = 2 }',
  'injected.ts': `import 'reflect-metadata';
    import { Engine, Options, Seats } from './parts.js';
    const mark = (..._: unknown[]) => {};

    @mark
    class Car {
      @mark plate!: string;
      power = this.engine.power;
      constructor(private engine: Engine, options?: Options, seats?: Seats) {}
      where() { return new Error().stack!.match(/injected.ts:\\d+/)![0]; }
    }
    const types = [
      ...Reflect.getMetadata('design:paramtypes', Car),
      Reflect.getMetadata('design:type', Car.prototype, 'plate'),
    ].map(({ name }) => name);
    const car = new Car(new Engine());
    export default { types, name: Car.name, power: car.power, place: car.where() };`,
};

/** A package with no "type", so CommonJS. */
const old = {
  'package.json': '{}',
  'counter.ts': `
    let counted: number = 0;
    export const count = () => ++counted;
    export const passedOn = 'passed on';`,
  'plain.mjs': "import 'troupe-serve';\nexport default 'from an ES module';",
  'old.ts': `
    import { basename } from 'node:path';
    import { api } from 'troupe-serve';
    import plain from './plain.mjs';
    export * from './counter.js';
    export const own: string = 'own';
    const __dirname = basename(import.meta.url);
    export const inCommonJs = [basename(__filename), __dirname, typeof api, plain, !(function () { return this; })() && 'strict'];
    export const later = import('./bundled.cjs').then((all) => [all.default, all.hidden]);
    export default 'default';`,
  'bundled.cjs':
    "Object.assign(exports, { __esModule: true, default: 'itself', hidden: 'found' });",
  'assigned.cts': 'export = { answer: 42 as number };',
  'selfish.ts': 'export class Selfish { static self = Selfish; }',
  'awaits.ts': `
    import old from './old';
    export default [await old, typeof require('node:path').join, __dirname.slice(-3)];`,
  'imports-awaits.ts': "export { default } from './awaits';",
  'child.ts': `
    import { parentPort } from 'node:worker_threads';
    import { ServeError } from 'troupe-serve';
    import { own } from './old';
    const found: unknown[] = [own, typeof ServeError, require.main === module && 'is main'];
    parentPort ? parentPort.postMessage(found) : process.send(found);`,
};

const ASSIGNS_FIELDS = '{\r\n"compilerOptions": { "useDefineForClassFields": false }\r\n}';

const others = {
  'tsconfig.base.json': '{ "compilerOptions": { "target": "ES2022", "jsx": "react" } }',
  'solution/tsconfig.json': '{ "files": [], "references": [{ "path": "./tsconfig.node.json" }] }',
  'solution/tsconfig.node.json':
    '{ "include": ["server"], "compilerOptions": { "target": "ES2020" } }',
  'solution/server/fields.ts': `${FIELDS}\nexport default fields;`,
  'solution/package.json': MODULE,
  'saved/package.json': `\ufeff${MODULE}\r\n`,
  'saved/tsconfig.json': Buffer.from(`\ufeff${ASSIGNS_FIELDS}`, 'utf16le'),
  'saved/text.ts': Buffer.from(`\ufeff${FIELDS}\r\nexport default ['Grüezi', fields];`, 'utf16le'),
  'broken/tsconfig.json': '{ "extends": "@tsconfig/absent" }',
  'broken/fine.mts': "export default 'fine' as string;",
};

export const LOADING_PROJECT = Object.fromEntries([
  ...Object.entries({ api, lib, old }).flatMap(([folder, files]) =>
    Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]),
  ),
  ...Object.entries(others),
]);
