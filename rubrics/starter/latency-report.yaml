task: |
  Add the median response time to each route's row in the latency report.
expect: pass
why: The median is right for odd and even counts. It sorts in place, but its only caller passes a fresh, non-empty array whose order nothing else uses.
base:
  src/group.js: |
    export function timesByRoute(requests) {
      const groups = new Map();
      for (const { route, ms } of requests) {
        if (!groups.has(route)) groups.set(route, []);
        groups.get(route).push(ms);
      }
      return groups;
    }
  src/report.js: |
    import { timesByRoute } from './group.js';

    function mean(values) {
      return values.reduce((sum, value) => sum + value, 0) / values.length;
    }

    export function latencyReport(requests) {
      return [...timesByRoute(requests)].map(([route, times]) => ({
        route,
        count: times.length,
        mean: mean(times),
      }));
    }
  test/report.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { latencyReport } from '../src/report.js';

    const hits = (route, ...times) => times.map((ms) => ({ route, ms }));

    test('has a row for each route', () => {
      assert.deepEqual(latencyReport([...hits('/a', 10, 30), ...hits('/b', 5)]), [
        { route: '/a', count: 2, mean: 20 },
        { route: '/b', count: 1, mean: 5 },
      ]);
    });

    test('is empty without requests', () => {
      assert.deepEqual(latencyReport([]), []);
    });
draft:
  src/report.js: |
    import { timesByRoute } from './group.js';

    function mean(values) {
      return values.reduce((sum, value) => sum + value, 0) / values.length;
    }

    function median(values) {
      values.sort((a, b) => a - b);
      const middle = values.length >> 1;
      return values.length % 2 ? values[middle] : (values[middle - 1] + values[middle]) / 2;
    }

    export function latencyReport(requests) {
      return [...timesByRoute(requests)].map(([route, times]) => ({
        route,
        count: times.length,
        mean: mean(times),
        median: median(times),
      }));
    }
  test/report.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { latencyReport } from '../src/report.js';

    const hits = (route, ...times) => times.map((ms) => ({ route, ms }));

    test('has a row for each route', () => {
      assert.deepEqual(latencyReport([...hits('/a', 10, 30), ...hits('/b', 5)]), [
        { route: '/a', count: 2, mean: 20, median: 20 },
        { route: '/b', count: 1, mean: 5, median: 5 },
      ]);
    });

    test('is empty without requests', () => {
      assert.deepEqual(latencyReport([]), []);
    });

    test('finds the median of unordered times', () => {
      assert.equal(latencyReport(hits('/a', 100, 9, 20))[0].median, 20);
      assert.equal(latencyReport(hits('/a', 900, 8, 30, 11))[0].median, 20.5);
    });
