import type { JsonValue } from '@troupe/protocol/control/options';
import type { Override } from '@troupe/release/spec/overrides';

export const DEFAULT_APPLICATION = 'default';

/** One application that the command line asks for. */
export interface Target {
  name: string;
  routePrefix: string;
  /** An absolute path: the working folder of replicas, which `deploy` ships whole. */
  projectFolder: string;
  /** Relative to the project folder, with forward slashes. */
  module: string;
  args: Record<string, JsonValue>;
  overrides: Override[];
  /** The absolute path of the config file, if there was one. */
  configFile?: string;
}
