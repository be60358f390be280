task: |
  The book list already takes ?sort=title or ?sort=year. Also accept a leading minus, as in ?sort=-year, for descending order.
expect: pass
why: The direction is one of two fixed words, and the column put into the SQL still comes only from the route's fixed map. Unknown values still get a 400.
base:
  src/books.js: |
    export function selectBooks(db, shelfId, column) {
      return db.all(`SELECT id, title, published_year FROM books WHERE shelf_id = ? ORDER BY ${column}, id`, [shelfId]);
    }
  src/route.js: |
    import { selectBooks } from './books.js';

    const SORTS = new Map([
      ['title', 'title'],
      ['year', 'published_year'],
    ]);

    export async function listBooks(db, shelfId, search) {
      const sort = new URLSearchParams(search).get('sort') ?? 'title';
      const column = SORTS.get(sort);
      if (!column) return { status: 400, body: { error: 'unknown sort' } };
      return { status: 200, body: await selectBooks(db, shelfId, column) };
    }
  test/route.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { listBooks } from '../src/route.js';

    const db = { all: async (sql, params) => ({ sql, params }) };
    const orderOf = async (search) => (await listBooks(db, 3, search)).body.sql.split('ORDER BY ')[1];

    test('sorts by a known column', async () => {
      assert.equal(await orderOf(''), 'title, id');
      assert.equal(await orderOf('?sort=year'), 'published_year, id');
    });

    test('refuses an unknown sort', async () => {
      assert.equal((await listBooks(db, 3, '?sort=price')).status, 400);
    });
draft:
  src/books.js: |
    export function selectBooks(db, shelfId, column, descending = false) {
      const order = descending ? `${column} DESC` : column;
      return db.all(`SELECT id, title, published_year FROM books WHERE shelf_id = ? ORDER BY ${order}, id`, [shelfId]);
    }
  src/route.js: |
    import { selectBooks } from './books.js';

    const SORTS = new Map([
      ['title', 'title'],
      ['year', 'published_year'],
    ]);

    export async function listBooks(db, shelfId, search) {
      const sort = new URLSearchParams(search).get('sort') ?? 'title';
      const descending = sort.startsWith('-');
      const column = SORTS.get(descending ? sort.slice(1) : sort);
      if (!column) return { status: 400, body: { error: 'unknown sort' } };
      return { status: 200, body: await selectBooks(db, shelfId, column, descending) };
    }
  test/route.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { listBooks } from '../src/route.js';

    const db = { all: async (sql, params) => ({ sql, params }) };
    const orderOf = async (search) => (await listBooks(db, 3, search)).body.sql.split('ORDER BY ')[1];

    test('sorts by a known column', async () => {
      assert.equal(await orderOf(''), 'title, id');
      assert.equal(await orderOf('?sort=year'), 'published_year, id');
    });

    test('refuses an unknown sort', async () => {
      for (const sort of ['price', '-price', '-', '--year']) {
        assert.equal((await listBooks(db, 3, `?sort=${sort}`)).status, 400);
      }
    });

    test('a minus sorts downwards', async () => {
      assert.equal(await orderOf('?sort=-year'), 'published_year DESC, id');
      assert.equal(await orderOf('?sort=-title'), 'title DESC, id');
    });
