import type { DeploymentSpec } from '@troupe/protocol/control/application';

/** `${NAME}`, or a shell's `${NAME:-default}` and its kin. */
const PLACEHOLDER = /\$\{([A-Za-z_]\w*)(?:\}|:?[-?+=])/;

/** Values that look as if they were meant to be filled in. Only the name is quoted of each. */
export function envWarnings(specs: readonly DeploymentSpec[]): string[] {
  return specs.flatMap(({ name: deployment, env }) =>
    Object.entries(env).flatMap(([name, value]) => {
      const variable = typeof value === 'string' && PLACEHOLDER.exec(value)?.[1];
      if (!variable) return [];
      return (
        `"env.${name}" in deployment ${deployment} holds \${${variable}}, which is not expanded. ` +
        `To read that variable on the agent, write { fromEnv: "${variable}" }.`
      );
    }),
  );
}
