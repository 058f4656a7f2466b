import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useEvent } from './api/live.ts';

const key = 'belay.theme';
const system = matchMedia('(prefers-color-scheme: dark)');
const { dataset } = document.documentElement;
dataset.theme = localStorage.getItem(key) ?? '';

/** Follows the system's theme until the user chooses one. */
export function ThemeSwitch(): VNode {
  const [chosen, setChosen] = useState(dataset.theme);
  const prefersDark = useEvent(system, 'change', () => system.matches);
  const isDark = chosen ? chosen === 'dark' : prefersDark;
  const toggle = (): void => {
    localStorage.setItem(key, (dataset.theme = isDark ? 'light' : 'dark'));
    setChosen(dataset.theme);
  };
  return (
    <button class="quiet" onClick={toggle}>
      {isDark ? 'Light' : 'Dark'} theme
    </button>
  );
}
