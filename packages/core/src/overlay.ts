import { entriesOf, isJsonObject, sameJson, valueAt, type Json, type JsonObject } from './json.ts';

/** The lists of pods and workflows whose items are merged one by one, and the field that tells them apart. */
const mergeKeys = new Map(
  Object.entries({
    containers: 'name',
    env: 'name',
    hostAliases: 'ip',
    imagePullSecrets: 'name',
    initContainers: 'name',
    parameters: 'name',
    ports: 'containerPort',
    resourceClaims: 'name',
    schedulingGates: 'name',
    sidecars: 'name',
    templates: 'name',
    topologySpreadConstraints: 'topologyKey',
    volumeDevices: 'devicePath',
    volumeMounts: 'mountPath',
    volumes: 'name',
  }),
);

/** A strategic merge: null removes a field, and `$patch` may be `delete` or `replace`. Other lists are replaced. */
export function overlay(base: JsonObject, patch: JsonObject): JsonObject {
  const merged = new Map(patch.$patch === 'replace' ? [] : entriesOf(base));
  for (const [field, value] of entriesOf(patch)) {
    if (field === '$patch') continue;
    const [before, key] = [merged.get(field), mergeKeys.get(field)];
    if (value === null || valueAt(value, '$patch') === 'delete') merged.delete(field);
    else if (isJsonObject(value)) merged.set(field, overlay(isJsonObject(before) ? before : {}, value));
    else if (Array.isArray(value) && key)
      merged.set(field, overlayList(Array.isArray(before) ? before : [], value, key));
    else merged.set(field, value);
  }
  return Object.fromEntries(merged);
}

function overlayList(base: readonly Json[], patch: readonly Json[], key: string): Json[] {
  const isDirective = (item: Json): boolean => sameJson(item, { $patch: 'replace' });
  if (patch.some(isDirective)) return patch.filter((item) => !isDirective(item));
  const merged = new Map<Json | undefined, Json>();
  // Two items may share a key, as a port does over TCP and UDP. Only the first is patched.
  for (const item of base)
    merged.set(merged.has(valueAt(item, key)) ? item : (valueAt(item, key) ?? item), item);
  for (const item of patch) {
    const id = valueAt(item, key) ?? item;
    const before = merged.get(id);
    if (valueAt(item, '$patch') === 'delete') merged.delete(id);
    else merged.set(id, isJsonObject(item) ? overlay(isJsonObject(before) ? before : {}, item) : item);
  }
  return [...merged.values()];
}
