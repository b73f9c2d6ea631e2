// What tsx registers on the thread that runs module hooks. See src/loading/compiler/tsx.ts.
import { loadTsx } from '../../../resolve-hook.js';

export const { initialize, resolve, load } = await loadTsx().threadHooks();
