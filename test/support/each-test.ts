import { aroundEach } from 'vitest';
import { runningTest } from './needs.js';

aroundEach((runTest, context) => runningTest.run(context, runTest));
