import {
  BelayError,
  entriesOf,
  isJsonObject,
  objectAt,
  parseYaml,
  textAt,
  tryParseJson,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { UpgradeRequest } from '@belay/helm-recovery';
import type { CallOptions, KubeClient } from '@belay/kube';
import { canonicalRegistry, loginOf } from '@belay/pods/registry-logins';
import type { ValuesSource } from './settings.ts';

/** Where a step's Secrets and ConfigMaps are: always the Workflow's namespace, in its own cluster. */
export interface ObjectSource {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly calls: CallOptions;
}

/** A Secret or a ConfigMap, decoded. */
interface DecodedData {
  readonly object: string;
  readonly data: ReadonlyMap<string, string>;
}

/** One item of `valuesFrom`: a values file's text, or the key's text at `targetPath`. */
export async function readValues(objects: ObjectSource, source: ValuesSource): Promise<JsonObject | string> {
  const { name = '', key = '' } = source.secretKeyRef ?? source.configMapKeyRef ?? {};
  const { object, data } = await read(objects, source.secretKeyRef ? 'Secret' : 'ConfigMap', name);
  const text = data.get(key);
  if (text === undefined)
    throw unusable(object, `it has no key '${key}'`, `It has: ${[...data.keys()].join(', ') || 'none'}.`);
  if (source.targetPath !== undefined) return nest(source.targetPath.split(/(?<!\\)\./), text);

  const remedy = 'Store a values file there, or name one value with targetPath.';
  let documents: Json[];
  try {
    documents = parseYaml(text).map(({ value }) => value);
  } catch (error) {
    const { reason, position } = BelayError.from(error);
    throw unusable(object, `its key '${key}' is not YAML at line ${position?.line ?? 1}: ${reason}`, remedy);
  }
  if (documents.length > 0 && documents.every(isJsonObject)) return text;
  throw unusable(object, `its key '${key}' holds no map of values`, remedy);
}

function nest([key = '', ...rest]: readonly string[], text: string): JsonObject {
  return { [key.replaceAll('\\.', '.')]: rest.length === 0 ? text : nest(rest, text) };
}

type Credentials = NonNullable<UpgradeRequest['credentials']>;

/** From the keys `username` and `password`, or from a pull Secret's entry for the host of `address`. */
export async function readCredentials(
  objects: ObjectSource,
  name: string,
  address: string,
): Promise<Credentials> {
  const { object, data } = await read(objects, 'Secret', name);
  const [username, password, config] = ['username', 'password', '.dockerconfigjson'].map((key) =>
    data.get(key),
  );
  if (username !== undefined && password !== undefined) return { username, password };
  const credentials = config === undefined ? undefined : loginFor(hostOf(address), config);
  if (credentials !== undefined) return credentials;
  const remedy = 'Give it the keys username and password, or a .dockerconfigjson that names that host.';
  throw unusable(object, `it holds no credentials for ${hostOf(address)}`, remedy);
}

function loginFor(host: string, config: string): Credentials | undefined {
  const logins = objectAt(tryParseJson(config), 'auths') ?? {};
  const [, login] = entriesOf(logins).find(([server]) => hostOf(server) === host) ?? [];
  const { username, password } = loginOf(login ?? {});
  return username || password ? { username, password } : undefined;
}

function hostOf(address: string): string {
  const [host = ''] = address.replace(/^\w+:\/\/([^/]*@)?/, '').split('/');
  return canonicalRegistry(host);
}

async function read(
  { client, namespace, calls }: ObjectSource,
  kind: 'Secret' | 'ConfigMap',
  name: string,
): Promise<DecodedData> {
  const resource = await client.discovery.resolveKind('v1', kind, calls);
  const found = await client.find({ resource, namespace, name }, calls);
  const object = `${kind} ${namespace}/${name}`;
  if (found === undefined)
    throw unusable(object, 'it does not exist', "Create it in the Workflow's namespace.");
  const entries = (field: string, encoding: BufferEncoding): [string, string][] =>
    entriesOf(objectAt(found, field) ?? {}).map(([key, value]) => [
      key,
      Buffer.from(textAt(value) ?? '', encoding).toString(),
    ]);
  const data = [
    ...entries('data', kind === 'Secret' ? 'base64' : 'utf8'),
    ...entries('binaryData', 'base64'),
  ];
  return { object, data: new Map(data) };
}

function unusable(object: string, reason: string, remedy: string): BelayError {
  return new BelayError('InvalidValues', reason, { object, remedy });
}
