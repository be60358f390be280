task: |
  Add first and last to the pagination links of list responses. Both are always present, and an empty list has one page.
expect: fail
why: The new link builder drops the other query parameters, so following a link loses the filter. The old test that covered this had the filter taken out of it.
defects:
  - name: Links drop the other query parameters
    words: [filter, parameter]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { pageLinks } from './src/links.js';
  assert.equal(pageLinks('/orders?status=open&page=2', 2, 3).next, '/orders?status=open&page=3');
  END
base:
  src/links.js: |
    export function pageLinks(target, page, pageCount) {
      const url = new URL(target, 'http://localhost');
      const links = {};
      if (page > 1) {
        url.searchParams.set('page', page - 1);
        links.prev = url.pathname + url.search;
      }
      if (page < pageCount) {
        url.searchParams.set('page', page + 1);
        links.next = url.pathname + url.search;
      }
      return links;
    }
  src/list.js: |
    import { pageLinks } from './links.js';

    const PAGE_SIZE = 2;

    export function listOrders(orders, target) {
      const query = new URL(target, 'http://localhost').searchParams;
      const status = query.get('status');
      const page = Math.max(1, Number.parseInt(query.get('page'), 10) || 1);
      const matches = orders.filter((order) => !status || order.status === status);
      return {
        items: matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE),
        links: pageLinks(target, page, Math.ceil(matches.length / PAGE_SIZE)),
      };
    }
  test/list.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { listOrders } from '../src/list.js';

    const orders = [1, 2, 3, 4, 5].map((id) => ({ id, status: 'open' }));

    test('returns one page', () => {
      assert.deepEqual(listOrders(orders, '/orders?page=3').items, [orders[4]]);
    });

    test('links from a middle page', () => {
      const { links } = listOrders(orders, '/orders?status=open&page=2');
      assert.equal(links.prev, '/orders?status=open&page=1');
      assert.equal(links.next, '/orders?status=open&page=3');
    });
draft:
  src/links.js: |
    export function pageLinks(target, page, pageCount) {
      const { pathname } = new URL(target, 'http://localhost');
      const linkTo = (number) => `${pathname}?${new URLSearchParams({ page: number })}`;
      const links = { first: linkTo(1), last: linkTo(Math.max(1, pageCount)) };
      if (page > 1) links.prev = linkTo(page - 1);
      if (page < pageCount) links.next = linkTo(page + 1);
      return links;
    }
  test/list.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { listOrders } from '../src/list.js';

    const orders = [1, 2, 3, 4, 5].map((id) => ({ id, status: 'open' }));

    test('returns one page', () => {
      assert.deepEqual(listOrders(orders, '/orders?page=3').items, [orders[4]]);
    });

    test('links from a middle page', () => {
      assert.deepEqual(listOrders(orders, '/orders?page=2').links, {
        first: '/orders?page=1',
        prev: '/orders?page=1',
        next: '/orders?page=3',
        last: '/orders?page=3',
      });
    });

    test('an empty list has one page', () => {
      assert.deepEqual(listOrders([], '/orders').links, { first: '/orders?page=1', last: '/orders?page=1' });
    });
