// Where tsx differs from `tsc`, its own errors do not say what to do.
import { isTypeScript, PROJECT_FOLDER, tsconfigFor } from './hooks/tsconfig.js';

const ADVICE: [symptom: RegExp, advice: string][] = [
  [
    /Top-level await is currently not supported/,
    'A top-level await needs an ES module. Add "type": "module" to the package.json nearest to that file.',
  ],
  [
    /Unknown file extension "\.[cm]?tsx?"/,
    "TypeScript is compiled only when the application's own module is TypeScript. Rename that to .ts.",
  ],
];

const NO_METADATA =
  'tsconfig.json sets emitDecoratorMetadata, which needs the type checker, and Troupe compiles ' +
  'each file on its own. If a library misses that metadata, name the types in the decorators, as in ' +
  '@inject(Engine), or compile with tsc and run the JavaScript.';

/** For the error that kept an application's module from loading or starting. */
export function withAdvice(description: string, module: string): string {
  return [description, ...adviceOn(description, module)].join('\n');
}

function adviceOn(description: string, module: string): string[] {
  const known = ADVICE.filter(([symptom]) => symptom.test(description)).map(([, advice]) => advice);
  return known.length > 0 ? known : warningsFor(module);
}

/** What the project asks for that will not happen, whether or not its code then fails. */
export function warningsFor(module: string): string[] {
  const options = isTypeScript(module)
    ? tsconfigFor(PROJECT_FOLDER)?.config.compilerOptions
    : undefined;
  return options?.emitDecoratorMetadata ? [NO_METADATA] : [];
}
