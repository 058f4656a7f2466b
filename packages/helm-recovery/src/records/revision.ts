import { gunzipSync, gzipSync } from 'node:zlib';
import {
  isJsonObject,
  metadataOf,
  objectAt,
  parseJson,
  stringifyJson,
  textAt,
  type JsonObject,
} from '@belay/core';
import { ReleaseRecord } from './release-record.ts';

/** Where Helm keeps its records, by the name that `HELM_DRIVER` takes. */
export type Driver = 'secret' | 'configmap';

/** A record that Helm has stored in the cluster. */
export class Revision extends ReleaseRecord {
  readonly number: number;
  /** The Secret or ConfigMap, as it was read. */
  readonly stored: JsonObject;
  readonly objectName: string;
  readonly labels: Readonly<Record<string, string>>;
  /** Both are by the server's clock. Helm's own times are inherited, or come from its machine's clock. */
  readonly createdAt: number;
  readonly lastWrittenAt: number;

  constructor(stored: JsonObject, body?: JsonObject) {
    super(body ?? (() => decode(stored)));
    const { name = '', labels = {}, creationTimestamp, managedFields = [] } = metadataOf(stored);
    const writes = managedFields.flatMap(({ time }) => (time ? Date.parse(time) : []));
    this.number = Number(/\.v(\d+)$/.exec(name)?.[1] ?? 0);
    this.stored = stored;
    this.objectName = name;
    this.labels = labels;
    this.createdAt = Date.parse(creationTimestamp ?? '');
    this.lastWrittenAt = Math.max(this.createdAt, ...writes);
  }
}

export function revisionOf(stored: JsonObject): Revision {
  return new Revision(stored);
}

/** A record of 1 MiB can unpack to a thousand times that. */
const largestBody = 256 * 2 ** 20;

function decode(stored: JsonObject): JsonObject | undefined {
  const data = textAt(stored, 'data', 'release') ?? '';
  const base64 = stored.kind === 'Secret' ? Buffer.from(data, 'base64').toString() : data;
  const bytes = Buffer.from(base64, 'base64');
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
export function withBody({ stored, labels }: Revision, body: JsonObject): JsonObject {
  const data = gzipSync(stringifyJson(body), { level: 9 }).toString('base64');
  const release = stored.kind === 'Secret' ? Buffer.from(data).toString('base64') : data;
  const { status } = new ReleaseRecord(body);
  return {
    ...stored,
    metadata: { ...objectAt(stored.metadata), labels: { ...labels, status } },
    data: { ...objectAt(stored.data), release },
  };
}
