import { gunzipSync, gzipSync } from 'node:zlib';
import {
  isJsonObject,
  listAt,
  objectAt,
  parseJson,
  stringifyJson,
  textAt,
  type JsonObject,
} from '@belay/core';

/** Where Helm keeps its records, by the name that `HELM_DRIVER` takes. */
export type Driver = 'secret' | 'configmap';

/** One of Helm's records. */
export interface Revision {
  readonly number: number;
  /** The Secret or ConfigMap, as it was read. */
  readonly stored: JsonObject;
  /**
   * Helm's own JSON, decoded when first asked for; undefined when it cannot be. It holds values and rendered
   * Secrets, so never log it or `stored`.
   */
  readonly body: JsonObject | undefined;
}

/** A record of 1 MiB can unpack to a thousand times that. */
const largestBody = 256 * 2 ** 20;

export function revisionOf(stored: JsonObject): Revision {
  let decoded: { readonly body: JsonObject | undefined } | undefined;
  return {
    number: Number(/\.v(\d+)$/.exec(textAt(stored, 'metadata', 'name') ?? '')?.[1] ?? 0),
    stored,
    get body() {
      return (decoded ??= { body: decode(stored) }).body;
    },
  };
}

function decode(stored: JsonObject): JsonObject | undefined {
  const data = textAt(stored, 'data', 'release') ?? '';
  const bytes = Buffer.from(
    stored.kind === 'Secret' ? Buffer.from(data, 'base64').toString() : data,
    'base64',
  );
  try {
    // Helm still reads records from before it compressed them.
    const plain = bytes[0] === 0x1f ? gunzipSync(bytes, { maxOutputLength: largestBody }) : bytes;
    const body = parseJson(plain.toString());
    return isJsonObject(body) && textAt(body, 'info', 'status') !== undefined ? body : undefined;
  } catch {
    return undefined;
  }
}

/** The stored object with another body, and the label that repeats its status. Nothing else changes. */
export function withBody({ stored }: Revision, body: JsonObject): JsonObject {
  const data = gzipSync(stringifyJson(body), { level: 9 }).toString('base64');
  const labels = { ...objectAt(stored, 'metadata', 'labels'), status: textAt(body, 'info', 'status') };
  return {
    ...stored,
    metadata: { ...objectAt(stored, 'metadata'), labels },
    data: {
      ...objectAt(stored, 'data'),
      release: stored.kind === 'Secret' ? Buffer.from(data).toString('base64') : data,
    },
  };
}

/** The status in the body, which is the one that locks a release. */
export function statusOf(revision: Revision | undefined): string | undefined {
  return textAt(revision?.body, 'info', 'status');
}

export function isPending(revision: Revision | undefined): boolean {
  return statusOf(revision)?.startsWith('pending-') ?? false;
}

/** Helm's account of a failure quotes whatever the API server said: match it, but never show it. */
export function descriptionOf(revision: Revision): string {
  return textAt(revision.body, 'info', 'description') ?? '';
}

/** A record that Helm has stored, or one that a dry run says it would. */
export type Rendered = Pick<Revision, 'body'>;

export function manifestOf(revision: Rendered | undefined): string {
  return textAt(revision?.body, 'manifest') ?? '';
}

/** The values that the user gave. */
export function valuesOf(revision: Rendered | undefined): JsonObject {
  return objectAt(revision?.body, 'config') ?? {};
}

export interface Hook {
  readonly manifest: string;
  readonly events: readonly string[];
  readonly deletePolicies: readonly string[];
  /** As Helm last saw it. Undefined if it never started; `Unknown` if Helm was cancelled while it waited. */
  readonly phase: string | undefined;
}

export function hooksOf(revision: Rendered | undefined): Hook[] {
  return listAt(revision?.body, 'hooks').map((hook) => {
    const texts = (field: string): string[] => listAt(hook, field).flatMap((item) => textAt(item) ?? []);
    return {
      manifest: textAt(hook, 'manifest') ?? '',
      events: texts('events'),
      deletePolicies: texts('delete_policies'),
      phase: textAt(hook, 'last_run', 'phase') || undefined,
    };
  });
}

/** `ssa` or `csa`. Helm 3 records none, and applies client-side. */
export function applyMethodOf(revision: Rendered | undefined): string | undefined {
  return revision && (textAt(revision.body, 'apply_method') ?? 'csa');
}

export function labelOf({ stored }: Revision, name: string): string | undefined {
  return textAt(stored, 'metadata', 'labels', name);
}

export function createdAt({ stored }: Revision): number {
  return Date.parse(textAt(stored, 'metadata', 'creationTimestamp') ?? '');
}

/** By the server's clock. Helm's own labels and times are inherited, or come from its machine's clock. */
export function lastWrittenAt(revision: Revision): number {
  const writes = listAt(revision.stored, 'metadata', 'managedFields').map((entry) => textAt(entry, 'time'));
  return Math.max(createdAt(revision), ...writes.flatMap((time) => (time ? Date.parse(time) : [])));
}
