import { aroundEach } from 'vitest';
import { useLauncher } from '../../lib/programs/launcher.js';
import { runningTest } from './needs.js';

useLauncher();

aroundEach((runTest, context) => runningTest.run(context, runTest));
