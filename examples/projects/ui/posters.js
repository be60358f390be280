export async function fetchFilms(region) {
  return (await fetch(`regions/${region}.json`)).json();
}

export function gridOf({ hue, titles }) {
  const grid = Object.assign(document.createElement('ol'), { className: 'grid' });
  grid.append(...titles.map((title, i) => posterOf(title, i, hue)));
  return grid;
}

function posterOf(title, i, hue) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const poster = Object.assign(element('li'), { className: 'poster' });
  const seed = title.length * 7 + i * 13;
  poster.style = `--hue: ${hue + (seed % 70)}; --x: ${25 + ((seed * 3) % 55)}%; --y: ${24 + (seed % 30)}%`;
  poster.append(element('b', i + 1), element('h2', title));
  return poster;
}
