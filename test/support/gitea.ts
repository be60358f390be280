import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { promisify } from 'node:util';
import { folder, writeFiles } from './files.js';
import { need } from './needs.js';
import { until } from './stack.js';

const [USER, PASSWORD] = ['tester', 'not-a-secret-1'];

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A real Gitea on loopback, with one user. */
export async function startGitea() {
  const [gitea, dir, port] = [need('gitea'), folder(), await freePort()];
  const origin = `http://127.0.0.1:${port}`;
  const settings = [
    'I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true',
    `[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${origin}/\nDISABLE_SSH = true\nOFFLINE_MODE = true`,
    `[database]\nDB_TYPE = sqlite3\nPATH = ${dir}/gitea.db`,
    '[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1',
    '[cron]\nENABLED = false\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = Error',
  ];
  writeFiles(dir, { 'app.ini': settings.join('\n') });
  const where = ['--work-path', dir, '--config', `${dir}/app.ini`];
  const options = { cwd: dir, env: { PATH: process.env.PATH, HOME: dir, USER: 'git' } };
  const admin = (...args: string[]) => promisify(execFile)(gitea, [...where, ...args], options);
  await admin('migrate');
  await admin('admin', 'user', 'create', '--username', USER, '--password', PASSWORD, '--email', 'a@example.com');
  const server = spawn(gitea, [...where, 'web'], { ...options, stdio: 'ignore' });

  const headers = { authorization: `Basic ${btoa(`${USER}:${PASSWORD}`)}`, 'content-type': 'application/json' };
  const api = async (path: string, body?: object): Promise<any> =>
    (
      await fetch(`${origin}/api/v1${path}`, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) })
    ).json();
  await until(() => api('/version').catch(() => null));
  return {
    pulls: (name: string) => api(`/repos/${USER}/${name}/pulls`),
    /** Gives its address, with the login. */
    async create(name: string) {
      await api('/user/repos', { name, default_branch: 'main' });
      return `http://${USER}:${PASSWORD}@127.0.0.1:${port}/${USER}/${name}.git`;
    },
    stop: async () => {
      if (server.kill('SIGKILL')) await once(server, 'exit');
    },
  };
}
