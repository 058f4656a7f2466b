// What the API server makes up for an object. A real write gets other values than its dry run did.
import {
  asKubeObject,
  entriesOf,
  hasUnknown,
  isJsonObject,
  listAt,
  metadataOf,
  objectAt,
  parseJson,
  stringifyJson,
  textAt,
  unknownValue,
  valueAt,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import { generatedName } from '@belay/kube';
import { withMetadata } from '../metadata.ts';

/** The fields of a Service that the server allocates, unless the request has them. */
const allocated = new Set(['clusterIP', 'clusterIPs', 'nodePort', 'healthCheckNodePort']);

/** The reply with a placeholder for each such value. `known` is the request, or the object as it was. */
export function withPlaceholders(reply: JsonObject, known: readonly JsonObject[], seed: string): KubeObject {
  const { uid, creationTimestamp } = metadataOf(reply);
  const old = known.map(metadataOf).find((metadata) => metadata.creationTimestamp && metadata.uid);
  const newUid = old?.uid ?? unknownValue(`${seed} uid`, 'name');
  // A Job has its uid in its selector, and a Pod has a volume with a random name.
  const text = stringifyJson(withMetadata(reply, { managedFields: undefined }))
    .replaceAll(uid || newUid, newUid)
    .replace(/(?<=kube-api-access-)\w{5}\b/g, (suffix) =>
      old ? suffix : unknownValue(`${seed} volume`, 'name'),
    );
  const object = objectAt(parseJson(text)) ?? {};
  const spec =
    object.kind === 'Service'
      ? hideAllocated(
          object.spec,
          known.map((each) => each.spec),
          seed,
        )
      : object.spec;
  return asKubeObject(
    withMetadata(
      { ...object, spec },
      {
        uid: newUid,
        creationTimestamp: old?.creationTimestamp ?? (creationTimestamp && unknownValue(`${seed} time`)),
        resourceVersion: unknownValue(`${seed} version`, 'name'),
      },
    ),
  );
}

function hideAllocated(
  value: Json | undefined,
  known: readonly (Json | undefined)[],
  seed: string,
): Json | undefined {
  const at = (key: string | number): (Json | undefined)[] => known.map((each) => valueAt(each, key));
  if (Array.isArray(value))
    return value.map((item, index) => hideAllocated(item, at(index), `${seed} ${index}`) ?? item);
  if (!isJsonObject(value)) return value;
  const fields = entriesOf(value).map(([key, item]): [string, Json | undefined] => {
    if (!allocated.has(key)) return [key, hideAllocated(item, at(key), seed)];
    const isKnown =
      item === 'None' ||
      listAt(item)[0] === 'None' ||
      known.some((each) => isReal(valueAt(each, key.replace(/s$/, ''))));
    const earlier = at(key).find((each) => each !== undefined && !isReal(each) && each);
    if (!isKnown && earlier) return [key, earlier];
    const placeholder = unknownValue(`${seed} ${key}`, 'name');
    return [key, isKnown ? item : Array.isArray(item) ? [placeholder] : placeholder];
  });
  return Object.fromEntries(fields);
}

function isReal(value: Json | undefined): boolean {
  return Boolean(value) && !hasUnknown(stringifyJson(value ?? null));
}

/** The object without those values, so that the server can be asked about it again. */
export function withoutPlaceholders(object: JsonObject): JsonObject {
  const strip = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(strip);
    if (!isJsonObject(value)) return value;
    const kept = entriesOf(value).filter(([key, item]) => !allocated.has(key) || isReal(item));
    return Object.fromEntries(kept.map(([key, item]) => [key, strip(item)]));
  };
  const spec = textAt(object, 'kind') === 'Service' ? strip(object.spec ?? {}) : object.spec;
  const assigned = {
    uid: undefined,
    creationTimestamp: undefined,
    resourceVersion: undefined,
    generation: undefined,
  };
  return withMetadata({ ...object, spec }, assigned);
}

/** A generated name depends on the run's uid. */
export function withUnknownName(body: JsonObject): JsonObject {
  const { name = '', generateName } = metadataOf(body);
  const isGenerated =
    generateName &&
    name.length === generatedName(generateName).length &&
    generateName.startsWith(name.slice(0, -5));
  return isGenerated
    ? withMetadata(body, { name: generateName.slice(0, 53) + unknownValue(name, 'name') })
    : body;
}
