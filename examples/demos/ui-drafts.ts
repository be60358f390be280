import type { ToolCall } from '../model/types.js';

function edit(path: string, before: string, after: string): ToolCall {
  return { name: 'edit', input: { path, old_string: before, new_string: after } };
}

const FIRST_GRID = `main.append(gridOf(await fetchFilms('north')));\n`;
const HARD_CUT = '  main.replaceChildren(grid);\n  scrollTo(0, 0);\n';
const FETCH = '  const grid = gridOf(await fetchFilms(region));\n';
const POSTERS = '/* Each poster is a landscape';

const SWITCH = `const buttons = document.querySelectorAll('[data-region]');

async function switchTo(region) {
${FETCH}  for (const button of buttons) button.ariaPressed = button.dataset.region === region;
${HARD_CUT}}

for (const button of buttons) button.addEventListener('click', () => switchTo(button.dataset.region));
${FIRST_GRID}`;

const CROSSFADE = `  // The old posters stay where they were on the screen, and fade out over the new ones.
  const old = main.firstElementChild;
  old.style = \`position: absolute; inset: \${-scrollY}px 0 auto\`;
  main.prepend(grid);
  scrollTo(0, 0);
  await old.animate({ opacity: [1, 0] }, 400).finished;
  old.remove();
`;

const LOADING_STYLE = `main[aria-busy='true'] .grid {
  opacity: 0.35;
}
main[aria-busy='true']::after {
  content: 'Loading films…';
  position: fixed;
  top: 50%;
  left: 50%;
  translate: -50% -50%;
  padding: 12px 26px;
  border-radius: 99px;
  background: #f4f1ea;
  color: #0e1016;
}

`;

/** The writer's edits, round by round. */
export const UI_DRAFTS: ToolCall[][] = [
  [edit('app.js', `\n${FIRST_GRID}`, SWITCH)],
  [
    edit('app.js', HARD_CUT, CROSSFADE),
    edit('app.js', FETCH, `  main.ariaBusy = true;\n${FETCH}  main.ariaBusy = false;\n`),
  ],
  [edit('style.css', POSTERS, LOADING_STYLE + POSTERS)],
];
