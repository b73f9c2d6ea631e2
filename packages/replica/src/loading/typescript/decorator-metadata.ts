// esbuild cannot emit decorators' metadata. Oxc can, so it goes first over the files that need it.
import { library } from './libraries.js';
import type { CompilerOptions } from './tsconfig.js';

const DECORATOR = /(^|[(,{;}])\s*(export\s+(default\s+)?)?@[\p{ID_Start}_$(]/mu;

// These match what Oxc writes, not what users do.
const IMPORT = /^import ([^\s,{*]+)?(?:, )?(?:\{ (.+) \})? from (".+");$/gm;
const TYPE_REFERENCE = /typeof (\S+) === "undefined" \? Object : \1/g;

/** What `tsc` records: a class as itself, an enum as its values' type, and the rest as `Object`. */
const RECORDED_TYPE = `function __recordedType(read) {
  try {
    const type = read();
    if (typeof type === "function") return type;
    const kinds = new Set(Object.values(type).map((value) => typeof value));
    if (kinds.size === 1 && kinds.has("string")) return String;
    kinds.delete("string");
    if (kinds.size === 1 && kinds.has("number")) return Number;
  } catch {}
  return Object;
}`;

export function needsDecoratorMetadata(text: string, options: CompilerOptions): boolean {
  const { experimentalDecorators, emitDecoratorMetadata } = options;
  return Boolean(experimentalDecorators && emitDecoratorMetadata) && DECORATOR.test(text);
}

/** Gives code with no decorators left, and a source map inline, which esbuild follows. */
export function emitDecoratorMetadata(
  file: string,
  text: string,
  options: CompilerOptions,
): string {
  const assignsFields = options.useDefineForClassFields === false;
  const { code, map, errors } = library('oxc-transform').transformSync(file, text, {
    decorator: {
      legacy: true,
      emitDecoratorMetadata: true,
      strictNullChecks: options.strictNullChecks ?? options.strict ?? false,
    },
    assumptions: { setPublicClassFields: assignsFields },
    typescript: {
      removeClassFieldsWithoutInitializer: assignsFields,
      onlyRemoveTypeImports: options.verbatimModuleSyntax ?? false,
    },
    jsx: 'preserve',
    sourcemap: true,
  });
  const [error] = errors;
  if (error) throw new SyntaxError(error.codeframe ?? error.message);
  const encoded = Buffer.from(JSON.stringify(map)).toString('base64');
  const mapComment = `//# sourceMappingURL=data:application/json;base64,${encoded}`;
  return [judgeTypesAtRunTime(code), RECORDED_TYPE, mapComment].join('\n');
}

/**
 * One file does not show whether an imported type is a class or an interface, and an ES module that
 * imports an interface by name fails to load. So types are read from their module's namespace.
 * esbuild then drops the imports that are left unused. No line moves, so the source map holds.
 */
function judgeTypesAtRunTime(code: string): string {
  const places = new Map<string, string>();
  const withNamespaces = code.replace(IMPORT, (line, byDefault, names, from, offset) => {
    const namespace = `__types${offset}`;
    if (byDefault) places.set(byDefault, `${namespace}.default`);
    for (const binding of names?.split(', ') ?? []) {
      const [exported, local = exported] = binding.split(' as ');
      places.set(local, `${namespace}.${exported}`);
    }
    return `${line} import * as ${namespace} from ${from};`;
  });
  return withNamespaces.replace(
    TYPE_REFERENCE,
    (_, name) => `__recordedType(() => ${places.get(name) ?? name})`,
  );
}
