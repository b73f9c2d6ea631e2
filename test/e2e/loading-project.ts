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
  'app.ts': `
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
  'specifiers.ts': `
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
    import { createRequire } from 'node:module';
    export default { api, lib, old: createRequire(import.meta.url)('../legacy/view.ts').default };`,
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
    },
  }),
  'inside/a.ts': "export const a: string = 'lib';",
  'view.tsx': `
    import { a } from '@/a.js';
    ${FIELDS}
    const libTag = (name: string) => 'lib:' + name;
    export default { alias: a, fields, jsx: <i /> };`,
  'decorated.ts': `
    const seen: unknown[] = [];
    const mark = (_target: object, name: string) => void seen.push(name);
    class Car {
      @mark plate!: string;
      where() { return new Error().stack!.match(/decorated.ts:\\d+/)![0]; }
    }
    export default [...seen, Car.name, new Car().where()];`,
};

/** A package with no "type", so CommonJS. */
const old = {
  'package.json': '{}',
  'old.ts': "export const own: string = 'own';",
  'child.ts': `
    import { parentPort } from 'node:worker_threads';
    import { ServeError } from 'troupe-serve';
    import { own } from './old';
    const found: unknown[] = [own, typeof ServeError, require.main === module && 'is main'];
    parentPort ? parentPort.postMessage(found) : process.send(found);`,
};

const others = {
  'tsconfig.base.json': '{ "compilerOptions": { "target": "ES2022", "jsx": "react" } }',
  'legacy/package.json': '{}',
  'legacy/tsconfig.json':
    '\ufeff{\r\n"compilerOptions": { "target": "ES2020", "baseUrl": "src" }\r\n}',
  'legacy/src/name.ts': "export const name: string = 'legacy';",
  'legacy/view.ts': `import { name } from 'name';\n${FIELDS}\nexport default { alias: name, fields };`,
  'broken/tsconfig.json': '{ "extends": "@tsconfig/absent" }',
  'broken/fine.mts': "export default 'fine' as string;",
};

export const LOADING_PROJECT = Object.fromEntries([
  ...Object.entries({ api, lib, old }).flatMap(([folder, files]) =>
    Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]),
  ),
  ...Object.entries(others),
]);
