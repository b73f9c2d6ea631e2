import { useLayoutEffect, useState } from 'preact/hooks';
import { recall, remember } from './data/storage.js';

export const THEMES = ['Auto', 'Light', 'Dark'] as const;
type ThemeName = (typeof THEMES)[number];

export interface Theme {
  name: ThemeName;
  choose(name: ThemeName): void;
}

const CHANGE_EVENT = 'themechange';

export function useTheme(): Theme {
  const [name, setName] = useState(
    () => THEMES.find((known) => known === recall('localStorage', 'theme')) ?? 'Auto',
  );
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = name.toLowerCase();
    dispatchEvent(new Event(CHANGE_EVENT));
  }, [name]);
  return {
    name,
    choose(chosen) {
      remember('localStorage', 'theme', chosen);
      setName(chosen);
    },
  };
}

/** For a canvas, which style sheets do not reach. */
export function onThemeChange(listener: () => void, signal: AbortSignal): void {
  addEventListener(CHANGE_EVENT, listener, { signal });
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', listener, { signal });
}
