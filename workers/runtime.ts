import { type Logger as TemporalLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { type Logger, pino } from 'pino';
import { InputError, messageOf } from '../lib/common/errors.js';
import { redactor } from '../lib/workspace/commands/secrets.js';

export interface Telemetry {
  /** Default: `COUNTERSIGN_LOG_LEVEL`, or `info`. */
  logLevel?: string;
  /** `HOST:PORT` at which to serve Prometheus metrics. Default: `COUNTERSIGN_METRICS_ADDRESS`, or none. */
  metrics?: string;
}

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'];

/** Sends our own logs, the SDK's and its core's to standard error, as JSON lines. Once for each process. */
export function installRuntime(env: NodeJS.ProcessEnv, options: Telemetry): Logger {
  const level = options.logLevel ?? (env.COUNTERSIGN_LOG_LEVEL || 'info');
  const bindAddress = options.metrics ?? env.COUNTERSIGN_METRICS_ADDRESS;
  if (!LEVELS.includes(level))
    throw new InputError(`The log level is "${level}". It must be one of ${LEVELS.join(', ')}.`);
  if (bindAddress && !/^([\d.]+|\[[\da-f:]+\]):\d+$/i.test(bindAddress)) {
    throw new InputError(`The metrics address is "${bindAddress}". Write it as IP:PORT, such as 127.0.0.1:9464.`);
  }
  const redact = redactor(env);
  const log = pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { error: pino.stdSerializers.err },
    },
    { write: (line) => void process.stderr.write(redact(line)) },
  );
  const at =
    (name: 'trace' | 'debug' | 'info' | 'warn' | 'error') =>
    (message: string, { taskToken: _token, ...meta }: Record<string, unknown> = {}): void =>
      log[name](meta, message);
  // The SDK reports every change of a worker's state at `info`.
  const levels = { trace: at('trace'), debug: at('trace'), info: at('debug'), warn: at('warn'), error: at('error') };
  const logger: TemporalLogger = {
    ...levels,
    log: (name, message, meta) => levels[name.toLowerCase() as keyof typeof levels](message, meta),
  };
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
        ...(bindAddress ? { metrics: { prometheus: { bindAddress } } } : {}),
      },
    });
  } catch (error) {
    if (!bindAddress) throw error;
    throw new InputError(`Metrics cannot be served at ${bindAddress}: ${messageOf(error)}`, { cause: error });
  }
  return log;
}
