import type { JSX } from 'preact';
import { Icon } from './icon.js';

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem('theme') ?? '';

/** Turns between the system's theme and the other one. */
export function ThemeSwitch(): JSX.Element {
  const turn = (): void => {
    const other = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
    root.style.colorScheme = root.style.colorScheme === other ? '' : other;
    localStorage.setItem('theme', root.style.colorScheme);
  };
  return (
    <button class="plain" onClick={turn} aria-label="Switch between light and dark" title="Light or dark">
      <Icon name="theme" />
    </button>
  );
}
