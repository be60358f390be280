import type { JSX } from 'preact';
import type { Look } from '../words.js';

const PATHS = {
  check: 'm4 8.5 2.7 2.7L12 5',
  cross: 'm5 5 6 6m0-6-6 6',
  dash: 'M5 8h6',
  pause: 'M6 5v6m4-6v6',
  up: 'M8 12V4.5M5 7.5l3-3 3 3',
  question: 'M6 6a2 2 0 1 1 3 1.7c-.7.4-1 .7-1 1.5M8 11.8v.1',
  person: 'M8 7.5a1.9 1.9 0 1 0 0-3.8 1.9 1.9 0 0 0 0 3.8M4.5 12c.6-3 6.4-3 7 0',
  spinner: 'M8 4a4 4 0 1 1-4 4',
  pencil: 'm4 12 .6-2.6L10 4l2 2-5.4 5.4z',
  theme: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12m0-9h4.5M8 8h6m-6 3h4.5',
};

export type IconName = keyof typeof PATHS;

function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** A result as a shape and a name, so that colour never stands alone. */
export function Mark({ tone, icon, label }: Look): JSX.Element {
  return (
    <span class={`mark ${tone}`} role="img" aria-label={label} title={label}>
      <Icon name={icon} />
    </span>
  );
}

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
