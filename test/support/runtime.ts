import { DefaultLogger, Runtime } from '@temporalio/worker';

// Imported by each test file that runs a worker in its own process. Temporal's runtime can be installed only once.
Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { filter: 'off' } } });
