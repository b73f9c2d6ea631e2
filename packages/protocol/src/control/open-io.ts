import type { IoShape } from './manifest.js';

export function isOpenTable(shape: IoShape | undefined): boolean {
  return shape?.kind === 'table' && !shape.columns;
}

/** Whether a shape has what Troupe 0.1 lacks: an open tensor or table, or an integer column. */
export function usesOpenIo(shape: IoShape | undefined): boolean {
  switch (shape?.kind) {
    case 'tensor':
      return !shape.type;
    case 'table':
      return !shape.columns || Object.values(shape.columns).includes('integer');
    case 'fields':
      return Object.values(shape.fields).some(usesOpenIo);
    default:
      return false;
  }
}
