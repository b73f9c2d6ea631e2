import { createRequire } from 'node:module';
import { builtFile } from '@troupe/shared/process/installation';

/** A true `import()`. The build turns any other in Troupe's programs into a `require`. */
export const nativeImport: <Module>(specifier: string) => Promise<Module> = createRequire(
  import.meta.url,
)(builtFile('assets/import.cjs'));
