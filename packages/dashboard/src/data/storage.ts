type Area = 'localStorage' | 'sessionStorage';

// A browser that blocks site data throws on any touch of storage. The page then forgets on reload.

export function recall(area: Area, name: string): string | null {
  try {
    return window[area].getItem(`troupe.${name}`);
  } catch {
    return null;
  }
}

export function remember(area: Area, name: string, value: string): void {
  try {
    window[area].setItem(`troupe.${name}`, value);
  } catch {}
}
