interface Caller {
  name: string;
  dependencies: readonly string[];
}

/**
 * Each deployment's longest chain of handles from the ingress. A handle that closes a cycle adds
 * nothing.
 */
export function depthsFrom(ingress: string, deployments: readonly Caller[]): Map<string, number> {
  const callees = new Map(deployments.map(({ name, dependencies }) => [name, dependencies]));
  const seen = new Set<string>();
  const calleesFirst: string[] = [];
  const visit = (name: string): void => {
    if (seen.has(name)) return;
    seen.add(name);
    callees.get(name)?.forEach(visit);
    calleesFirst.push(name);
  };
  visit(ingress);

  // Callers come before their callees here, so a callee that is already settled closes a cycle.
  const depths = new Map([[ingress, 0]]);
  const settled = new Set<string>();
  for (const name of calleesFirst.reverse()) {
    settled.add(name);
    const below = (depths.get(name) ?? 0) + 1;
    for (const callee of callees.get(name) ?? []) {
      if (!settled.has(callee)) depths.set(callee, Math.max(depths.get(callee) ?? 0, below));
    }
  }
  return depths;
}
