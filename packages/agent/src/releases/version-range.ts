/** Knows the ranges that npm itself writes. Any other is left for npm to judge. */
export function isInRange(version: string, range: string): boolean {
  if (range === version || range === '*' || range === '' || range === 'latest') return true;
  const [, operator, digits] = /^(\^|~|>=)?(\d+(?:\.\d+){0,2})$/.exec(range) ?? [];
  if (!digits || version.includes('-')) return false;
  const least = digits.split('.').map(Number);
  const found = version.split('.').map(Number);
  const differsAt = least.findIndex((part, index) => part !== found[index]);
  if (differsAt === -1) return true;
  if (!operator || (found[differsAt] ?? 0) < (least[differsAt] ?? 0)) return false;
  if (operator === '>=') return true;
  // A caret holds the parts up to the first that is not zero; a tilde holds two.
  return operator === '~' ? differsAt === 2 : least.slice(0, differsAt).some((part) => part > 0);
}
