import { createRequire } from 'node:module';

interface Libraries {
  'cjs-module-lexer': typeof import('cjs-module-lexer');
  esbuild: typeof import('esbuild');
  'get-tsconfig': typeof import('get-tsconfig');
  'oxc-transform': typeof import('oxc-transform');
}

/** Loads a library at its first use. `import()` will not do, because `require` cannot wait. */
export const library: <Name extends keyof Libraries>(name: Name) => Libraries[Name] = createRequire(
  import.meta.url,
);
