import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http2 from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { folder } from '../support/files.js';
import { need } from '../support/needs.js';

export const SERVER_NAME = 'temporal.test';

/** An authority, and a server's and a client's certificate from it. Gives the path of each file by its name. */
export function certificates(): (name: string) => string {
  const cwd = folder();
  const issue = (name: string, ...more: string[]) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    execFileSync(need('openssl'), ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-out', `${name}.crt`, ...more], {
      cwd,
      stdio: 'pipe',
    });
  };
  const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
  issue('ca');
  issue('server', ...signed, '-addext', `subjectAltName=DNS:${SERVER_NAME}`);
  issue('client', ...signed);
  return (name) => join(cwd, name);
}

export interface Demands {
  apiKey?: string;
  clientCertificate?: boolean;
}

const STATUS = { permissionDenied: 7, unauthenticated: 16 };

/** Stands in front of a Temporal as Temporal Cloud does: it ends TLS, checks the caller, and refuses operator calls. */
export async function startTlsProxy(target: string, file: (name: string) => string, demands: Demands) {
  const [cert, key, ca] = ['server.crt', 'server.key', 'ca.crt'].map((name) => readFileSync(file(name)));
  const server = http2.createSecureServer({ cert, key, ca, requestCert: demands.clientCertificate ?? false });
  const upstream = http2.connect(`http://${target}`).on('error', () => {});
  const sessions = new Set<http2.Http2Session>([upstream]);
  server.on('session', (session) => sessions.add(session));

  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const refuse = (code: number, message: string) =>
      stream.respond(
        { 'content-type': 'application/grpc', 'grpc-status': code, 'grpc-message': message },
        { endStream: true },
      );
    if (demands.apiKey && headers.authorization !== `Bearer ${demands.apiKey}`)
      return refuse(STATUS.unauthenticated, 'Wrong key');
    if (headers[':path']!.includes('OperatorService')) return refuse(STATUS.permissionDenied, 'Not here');

    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (received) => (trailers = received));
    call.on('response', (response) => {
      if (stream.destroyed) return;
      // A gRPC error comes as headers alone.
      if (response['grpc-status']) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.close(http2.constants.NGHTTP2_CANCEL)).pipe(call);
  });

  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      for (const session of sessions) session.destroy();
      server.close();
    },
  };
}
