// No test may reach a real model or the developer's own stack, whatever the shell has exported.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|CLAUDE|COUNTERSIGN|TEMPORAL)_/.test(name) && name !== 'COUNTERSIGN_TEMPORAL_CLI') {
    delete process.env[name];
  }
}
process.env.ANTHROPIC_API_KEY = 'sk-ant-dummy-for-tests';
process.env.ANTHROPIC_BASE_URL = 'http://127.0.0.1:9';

// Nor may the developer's own git settings, such as a signing key, reach one.
process.env.GIT_CONFIG_GLOBAL = '/dev/null';

// Temporal's server is the busiest process of a run. With less garbage collection, tests take about a tenth less time.
process.env.GOGC = '800';
process.env.GOMEMLIMIT = '1500MiB';

// Reading certificates would triple the time that each Node process takes to start, and only downloads need them.
const certificates = (process.env.CERTIFICATES_FOR_DOWNLOADS ??= process.env.NODE_EXTRA_CA_CERTS ?? '');
delete process.env.NODE_EXTRA_CA_CERTS;

/** The variables for a Node program that downloads something. */
export const forDownloads = (): NodeJS.ProcessEnv => ({ ...process.env, NODE_EXTRA_CA_CERTS: certificates });
