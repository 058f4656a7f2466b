import {
  annotationOf,
  BelayError,
  isJsonObject,
  metadataOf,
  parseYaml,
  textAt,
  type Json,
  type JsonObject,
} from '@belay/core';

export interface ApiKind {
  readonly apiVersion: string;
  readonly kind: string;
}

export function documentsIn(manifest: string): string[] {
  return manifest.split(/^---(?:[ \t].*)?\r?\n/m);
}

/** The objects of a rendered manifest. Only the documents that hold a wanted kind are parsed. */
export function objectsIn(manifest: string, wanted: (api: ApiKind) => boolean = () => true): JsonObject[] {
  return documentsIn(manifest)
    .filter((document) => apisOfDocument(document).some(wanted))
    .flatMap(parse)
    .filter((object) => wanted(apiOf(object)));
}

/** Each kind in a manifest, once. */
export function apisIn(manifest: string): ApiKind[] {
  const apis = documentsIn(manifest).flatMap(apisOfDocument);
  return [...new Map(apis.map((api) => [describeApi(api), api])).values()];
}

/** Nearly every document has `apiVersion` and `kind` on two plain lines. Parsing a thousand releases would take minutes. */
export function apisOfDocument(document: string): ApiKind[] {
  const apiVersion = /^apiVersion: +["']?([\w./-]+)["']?\s*$/m.exec(document)?.[1];
  const kind = /^kind: +["']?(\w+)["']?\s*$/m.exec(document)?.[1];
  if (apiVersion && kind && !kind.endsWith('List')) return [{ apiVersion, kind }];
  return /^\s*[^#\s]/m.test(document) ? parse(document).map(apiOf) : [];
}

/**
 * The lines that name a document's object, if it has one object in the usual layout. Documents with the same such
 * lines hold the same object, which spares parsing two large manifests to compare them.
 */
export function namingLinesOf(document: string): string | undefined {
  const metadata = /^metadata: *\r?\n(?:(?:[ #].*)?\r?\n)*/m.exec(`${document}\n`)?.[0] ?? '';
  const lines = [
    ...document.matchAll(/^(?:apiVersion|kind|items):.*/gm),
    ...metadata.matchAll(/^ {2}name(?:space)?:.*/gm),
  ];
  const text = lines
    .map(([line]) => line.trim())
    .toSorted()
    .join('\n');
  return /^apiVersion: .*\nkind: .*\nname: ["']?\w.*(\nnamespace: ["']?\w.*)?$/.test(text) ? text : undefined;
}

function parse(document: string): JsonObject[] {
  const open = (value: Json): JsonObject[] => {
    if (!isJsonObject(value)) return [];
    const { apiVersion, kind } = apiOf(value);
    if (!Array.isArray(value.items) || !kind.endsWith('List')) return [value];
    // The items of a `SecretList` need not say what they are.
    return value.items
      .filter(isJsonObject)
      .flatMap((item) => open({ apiVersion, kind: kind.slice(0, -4), ...item }));
  };
  try {
    return parseYaml(document).flatMap(({ value }) => open(value));
  } catch (cause) {
    const source = /^# Source: (.*)/m.exec(document)?.[1] ?? 'a template';
    const reason = `cannot read what Helm rendered from ${source}: ${BelayError.from(cause).reason}`;
    throw new BelayError('ReleaseStuck', reason, { remedy: 'Fix the template.', cause });
  }
}

export function apiOf(object: JsonObject): ApiKind {
  return { apiVersion: textAt(object, 'apiVersion') ?? '', kind: textAt(object, 'kind') ?? '' };
}

export function isHook(object: JsonObject): boolean {
  return annotationOf(object, 'helm.sh/hook') !== undefined;
}

export function groupOf({ apiVersion }: ApiKind): string {
  return /^(.*)\//.exec(apiVersion)?.[1] ?? '';
}

/** Whether the kind is a custom resource, judged by its API group. Helm treats those unlike built-in kinds. */
export function isCustom(api: ApiKind): boolean {
  return /\./.test(groupOf(api)) && !/^(?!gateway\.|snapshot\.|autoscaling\.).*\.k8s\.io$/.test(groupOf(api));
}

export function describeApi({ apiVersion, kind }: ApiKind): string {
  return `${kind} in ${apiVersion}`;
}

/** `Deployment.apps web`, with the namespace where it is not the release's. Equal for the same object. */
export function identityOf(object: JsonObject, releaseNamespace: string): string {
  const api = apiOf(object);
  const { name, namespace } = metadataOf(object);
  const prefix = !namespace || namespace === releaseNamespace ? '' : `${namespace}/`;
  return `${qualified(api.kind, groupOf(api))} ${prefix}${name}`;
}

/** As `kubectl get` prints a type: `Deployment.apps`. */
export function qualified(type: string, group: string): string {
  return group ? `${type}.${group}` : type;
}
