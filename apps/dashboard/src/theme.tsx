import type { VNode } from 'preact';
import { useState } from 'preact/hooks';

const key = 'belay.theme';
const { dataset } = document.documentElement;
dataset.theme = localStorage.getItem(key) ?? '';

/** Follows the system's theme until the user chooses one. */
export function ThemeSwitch(): VNode {
  const [isDark, setDark] = useState(
    dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches,
  );
  const toggle = (): void => {
    localStorage.setItem(key, (dataset.theme = isDark ? 'light' : 'dark'));
    setDark(!isDark);
  };
  return (
    <button class="quiet" onClick={toggle}>
      {isDark ? 'Light' : 'Dark'} theme
    </button>
  );
}
