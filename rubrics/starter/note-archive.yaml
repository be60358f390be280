task: |
  Let people archive a note and restore it later. An archived note can still be opened by its id, but it no longer counts in the list, the search or the tag sidebar.
expect: fail
why: The tag sidebar reads the notes map directly and was not changed, so it still counts archived notes.
defects:
  - name: The sidebar still counts archived notes
    words: [sidebar]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { Notebook } from './src/notebook.js';
  import { tagCounts } from './src/sidebar.js';
  const book = new Notebook();
  book.add('Buy paint', ['home']);
  book.archive(book.add('Fix the gate', ['home']));
  assert.deepEqual(tagCounts(book), [['home', 1]]);
  END
base:
  src/notebook.js: |
    export class Notebook {
      notes = new Map();

      add(text, tags = []) {
        const id = this.notes.size + 1;
        this.notes.set(id, { id, text, tags });
        return id;
      }

      open(id) {
        const note = this.notes.get(id);
        if (!note) throw new Error(`no note ${id}`);
        return note;
      }

      list() {
        return [...this.notes.values()];
      }
    }
  src/search.js: |
    export function search(book, word) {
      return book.list().filter((note) => note.text.toLowerCase().includes(word.toLowerCase()));
    }
  src/sidebar.js: |
    export function tagCounts(book) {
      const counts = new Map();
      book.notes.forEach(({ tags }) => {
        for (const tag of tags) counts.set(tag, (counts.get(tag) ?? 0) + 1);
      });
      return [...counts].sort((a, b) => b[1] - a[1]);
    }
  test/notebook.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { Notebook } from '../src/notebook.js';
    import { search } from '../src/search.js';
    import { tagCounts } from '../src/sidebar.js';

    test('lists, searches and counts notes', () => {
      const book = new Notebook();
      book.add('Buy paint', ['home']);
      book.add('Fix the gate', ['home']);
      assert.equal(book.list().length, 2);
      assert.equal(search(book, 'PAINT').length, 1);
      assert.deepEqual(tagCounts(book), [['home', 2]]);
    });
draft:
  src/notebook.js: |
    export class Notebook {
      notes = new Map();

      add(text, tags = []) {
        const id = this.notes.size + 1;
        this.notes.set(id, { id, text, tags, archived: false });
        return id;
      }

      open(id) {
        const note = this.notes.get(id);
        if (!note) throw new Error(`no note ${id}`);
        return note;
      }

      archive(id) {
        this.open(id).archived = true;
      }

      restore(id) {
        this.open(id).archived = false;
      }

      list() {
        return [...this.notes.values()].filter((note) => !note.archived);
      }
    }
  test/notebook.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { Notebook } from '../src/notebook.js';
    import { search } from '../src/search.js';
    import { tagCounts } from '../src/sidebar.js';

    test('lists, searches and counts notes', () => {
      const book = new Notebook();
      book.add('Buy paint', ['home']);
      book.add('Fix the gate', ['home']);
      assert.equal(book.list().length, 2);
      assert.equal(search(book, 'PAINT').length, 1);
      assert.deepEqual(tagCounts(book), [['home', 2]]);
    });

    test('an archived note is hidden until it is restored', () => {
      const book = new Notebook();
      const id = book.add('Buy paint', ['home']);
      book.archive(id);
      assert.deepEqual(book.list(), []);
      assert.deepEqual(search(book, 'paint'), []);
      assert.equal(book.open(id).text, 'Buy paint');
      book.restore(id);
      assert.equal(book.list().length, 1);
      assert.deepEqual(tagCounts(book), [['home', 1]]);
    });
