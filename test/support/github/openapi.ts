import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { packagePath } from '../../../lib/common/package.js';
import { forDownloads } from '../environment.js';

// GitHub's own description of its API, which the fake's requests and replies are held against.

const VERSION = '24.0.0';

/** The package unpacks to 400 MB, and so is no dependency. One file of it is kept. */
function read() {
  const cache = packagePath('node_modules/.cache');
  const file = join(cache, `octokit-openapi-${VERSION}.json`);
  if (!existsSync(file)) {
    mkdirSync(cache, { recursive: true });
    const cwd = mkdtempSync(`${file}-`);
    const wanted = 'package/generated/api.github.com.json';
    execFileSync('npm', ['pack', '--silent', `@octokit/openapi@${VERSION}`], { cwd, env: forDownloads() });
    execFileSync('tar', ['xzf', `octokit-openapi-${VERSION}.tgz`, wanted], { cwd });
    renameSync(join(cwd, wanted), file);
    rmSync(cwd, { recursive: true });
  }
  // Ajv takes `nullable` only beside a `type`, and not for an `enum`.
  return JSON.parse(readFileSync(file, 'utf8'), (_key, value) => {
    if (value?.nullable !== true || (value.type && !value.enum)) return value;
    const { nullable: _nullable, ...rest } = value;
    return { anyOf: [rest, { type: 'null' }] };
  });
}

let loaded: { api: any; ajv: Ajv } | undefined;

function load() {
  if (loaded) return loaded;
  const api = read();
  const ajv = new Ajv({
    strict: false,
    validateSchema: false,
    validateFormats: false,
    inlineRefs: false,
    code: { optimize: false },
  });
  return (loaded = { api, ajv: ajv.addSchema({ components: { schemas: api.components.schemas } }, 'api') });
}

function resolve(node) {
  return node?.$ref
    ? node.$ref
        .split('/')
        .slice(1)
        .reduce((at, key) => at[key], load().api)
    : node;
}

const validators = new WeakMap<object, any>();

function faultsOf(schema, value): string[] {
  const { ajv } = load();
  if (!validators.has(schema))
    validators.set(schema, ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"api#/'))));
  const validate = validators.get(schema);
  return validate(value) ? [] : [ajv.errorsText(validate.errors)];
}

/** JSON Schema lets a misspelt field through. */
function unknownFields(node, value): string[] {
  const schema = resolve(node);
  if (Array.isArray(value)) return value.flatMap((one) => unknownFields(schema.items, one));
  if (typeof value !== 'object' || value === null || !schema?.properties) return [];
  return Object.entries(value).flatMap(([key, one]) =>
    key in schema.properties ? unknownFields(schema.properties[key], one) : [`it has no field ${key}`],
  );
}

/** One operation, as in `GET /user`. */
export function operation(name: string) {
  const [method, path] = name.split(' ');
  const described = load().api.paths[path]?.[method.toLowerCase()];
  if (!described) throw new Error(`GitHub has no ${name}.`);
  const schemaOf = (part) => resolve(part)?.content?.['application/json']?.schema;
  return {
    faultsOfRequest(query: URLSearchParams, body: unknown): string[] {
      const parameters = (described.parameters ?? []).map(resolve);
      const ofQuery = [...query].flatMap(([key, value]) => {
        const schema = parameters.find((one) => one.name === key && one.in === 'query')?.schema;
        return schema ? faultsOf(schema, schema.type === 'integer' ? Number(value) : value) : [`it takes no ${key}`];
      });
      const schema = schemaOf(described.requestBody);
      if (!schema) return body === undefined ? ofQuery : [...ofQuery, 'it takes no body'];
      return [...ofQuery, ...faultsOf(schema, body), ...unknownFields(schema, body)];
    },
    /** `given`, with every other field that GitHub's reply has. */
    reply(status: number, given: unknown): { body: unknown; faults: string[] } {
      if (!described.responses[status]) return { body: given, faults: [`it never answers ${status}`] };
      const schema = schemaOf(described.responses[status]);
      if (!schema) return { body: given, faults: [] };
      const body = filled(schema, given);
      return { body, faults: [...faultsOf(schema, body), ...unknownFields(schema, given)] };
    },
  };
}

const BLANK = { string: '', integer: 0, number: 0, boolean: false, array: [] };

function filled(node, given) {
  const schema = resolve(node);
  const choice = schema.allOf?.[0] ?? schema.oneOf?.[0] ?? schema.anyOf?.[0];
  if (given === null || (given === undefined && (schema.nullable || schema.anyOf?.[1]?.type === 'null'))) return null;
  if (choice && !schema.properties) return filled(choice, given);
  if (Array.isArray(given)) return given.map((one) => filled(schema.items, one));
  if (!schema.properties) return given ?? schema.enum?.[0] ?? BLANK[schema.type] ?? {};
  const keys = new Set<string>([...(schema.required ?? []), ...Object.keys(given ?? {})]);
  const known = [...keys].filter((key) => given?.[key] !== undefined || schema.required?.includes(key));
  return Object.fromEntries(known.map((key) => [key, filled(schema.properties[key] ?? {}, given?.[key])]));
}
