// A module hook. tsx imports esbuild, which is CommonJS, on two threads. Each time, Node.js 20 would
// scan all its source for the names that it exports: a third of the CPU of loading TypeScript.
import { createRequire } from 'node:module';

/** Gives tsx, and nobody else, the same esbuild as an ES module that lists those names. */
export function resolve(specifier, context, next) {
  const { parentURL = '' } = context;
  if (specifier !== 'esbuild' || !parentURL.includes('/tsx/dist/')) return next(specifier, context);
  const names = Object.keys(createRequire(parentURL)('esbuild')).filter((key) => key !== 'default');
  const source = `import { createRequire } from 'node:module';
    const esbuild = createRequire(${JSON.stringify(parentURL)})('esbuild');
    export const { ${names.join(', ')} } = esbuild;
    export default esbuild;`;
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
}
