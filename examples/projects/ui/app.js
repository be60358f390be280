import { fetchFilms, gridOf } from './posters.js';

const main = document.querySelector('main');

main.append(gridOf(await fetchFilms('north')));
