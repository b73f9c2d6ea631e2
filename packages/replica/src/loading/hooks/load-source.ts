// Which modules Troupe loads in place of Node.js, for `import`.
import { readFileSync } from 'node:fs';
import type { LoadFnOutput, LoadHookContext, ResolveFnOutput } from 'node:module';
import { fileURLToPath } from 'node:url';
import { commonJsFacade } from '../typescript/commonjs-facade.js';
import { compile } from '../typescript/compile.js';
import { formatOf, isEsModule, isInstalled, isTypeScript } from '../typescript/source-kind.js';

const FROM_COMMONJS = 'from-commonjs';

/** The module that this thread or process was started with. */
let entryUrl: string | undefined;

/** A load hook is not told who is importing, so what depends on that is settled here. */
export function noteImporter(resolved: ResolveFnOutput, parentUrl?: string): ResolveFnOutput {
  if (!parentUrl) entryUrl = resolved.url;
  const [importer, file] = [pathOf(parentUrl), pathOf(resolved.url)];
  if (!importer || !file || !isTypeScript(importer)) return resolved;
  // TypeScript may import a JSON file's keys by name, with the attribute or without.
  if (file.endsWith('.json')) return { ...resolved, importAttributes: {} };
  if (formatOf(importer) === 'module' || !runsAsCommonJs(file)) return resolved;
  const url = new URL(resolved.url);
  url.searchParams.set(FROM_COMMONJS, '');
  return { ...resolved, url: url.href };
}

export function loadSource(url: string, context: LoadHookContext): LoadFnOutput | undefined {
  const file = pathOf(url);
  if (!file || !needsCompiler(file, context)) return undefined;
  const { format, code } = compile(file, isTypeScript(file) ? formatOf(file) : 'module');
  const fromCommonJs = new URL(url).searchParams.has(FROM_COMMONJS);
  const source =
    format === 'module' ? code : commonJsFacade(file, { isEntry: url === entryUrl, fromCommonJs });
  return { format: 'module', source, shortCircuit: true };
}

export function pathOf(url: string | undefined): string | undefined {
  return url?.startsWith('file:') ? fileURLToPath(url) : undefined;
}

function needsCompiler(file: string, { format, importAttributes }: LoadHookContext): boolean {
  if (file.endsWith('.json')) return !importAttributes?.type;
  if (!file.endsWith('.js')) return isTypeScript(file);
  // With `allowJs`, a package of "type": "commonjs" may be written with `import` throughout.
  return format === 'commonjs' && !isInstalled(file) && isEsModule(readFileSync(file, 'utf8'));
}

function runsAsCommonJs(file: string): boolean {
  return isTypeScript(file) && compile(file, formatOf(file)).format === 'commonjs';
}
