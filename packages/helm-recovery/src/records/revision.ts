import { gunzipSync, gzipSync } from 'node:zlib';
import {
  isJsonObject,
  metadataOf,
  objectAt,
  parseJson,
  stringifyJson,
  textAt,
  wellTyped,
  type Described,
  type JsonObject,
} from '@belay/core';
import { objectsIn } from '../manifests/manifest.ts';

/** Where Helm keeps its records, by the name that `HELM_DRIVER` takes. */
export type Driver = 'secret' | 'configmap';

const chartFile = { data: 'string' } as const;

/** The fields that Belay reads of Helm's `release.Release`. */
const releaseFields = {
  namespace: 'string',
  info: {
    status: 'string',
    description: 'string',
    notes: 'string',
    first_deployed: 'string',
    last_deployed: 'string',
    deleted: 'string',
  },
  chart: {
    metadata: { name: 'string', version: 'string', appVersion: 'string', kubeVersion: 'string' },
    values: {},
    templates: [chartFile],
    files: [chartFile],
  },
  config: {},
  manifest: 'string',
  hooks: [
    {
      kind: 'string',
      name: 'string',
      path: 'string',
      manifest: 'string',
      events: ['string'],
      delete_policies: ['string'],
      last_run: { phase: 'string' },
    },
  ],
  apply_method: 'string',
} as const;

export interface HelmHook {
  readonly manifest: string;
  readonly events: readonly string[];
  readonly deletePolicies: readonly string[];
  /** As Helm last saw it. Undefined if it never started; `Unknown` if Helm was cancelled while it waited. */
  readonly phase: string | undefined;
}

/** What Helm stores of a revision, or what a dry run says it would. It holds values and Secrets: never log it. */
export class ReleaseRecord {
  readonly #decode: () => JsonObject | undefined;
  #decoded: { readonly body: JsonObject | undefined } | undefined;
  #fields: Described<typeof releaseFields> | undefined;

  /** A function is called when the body is first needed. */
  constructor(body: JsonObject | (() => JsonObject | undefined)) {
    this.#decode = typeof body === 'function' ? body : () => body;
  }

  /** Helm's own JSON, unchanged. Undefined when it cannot be decoded. */
  get body(): JsonObject | undefined {
    return (this.#decoded ??= { body: this.#decode() }).body;
  }

  /** The body, typed. A field that is null or of the wrong type is absent. */
  get fields(): Described<typeof releaseFields> {
    return (this.#fields ??= wellTyped(releaseFields, this.body) ?? {});
  }

  /** The status in the body, which is the one that locks a release. */
  get status(): string | undefined {
    return this.fields.info?.status;
  }

  get isPending(): boolean {
    return this.status?.startsWith('pending-') ?? false;
  }

  /** Helm's account of a failure quotes whatever the API server said: match it, but never show it. */
  get description(): string {
    return this.fields.info?.description ?? '';
  }

  get notes(): string {
    return this.fields.info?.notes ?? '';
  }

  get manifest(): string {
    return this.fields.manifest ?? '';
  }

  /** The values that the user gave. */
  get values(): JsonObject {
    return this.fields.config ?? {};
  }

  /** The chart's own values. */
  get defaults(): JsonObject {
    return this.fields.chart?.values ?? {};
  }

  get hooks(): HelmHook[] {
    return (this.fields.hooks ?? []).map(
      ({ manifest = '', events = [], delete_policies = [], last_run }) => ({
        manifest,
        events,
        deletePolicies: delete_policies,
        phase: last_run?.phase || undefined,
      }),
    );
  }

  /** `ssa` or `csa`. Helm 3 records none, and applies client-side. */
  get applyMethod(): string {
    return this.fields.apply_method ?? 'csa';
  }

  hookObjects(): JsonObject[] {
    return this.hooks.flatMap(({ manifest }) => objectsIn(manifest));
  }

  /** The text of each template, or of each other file. A record holds none of a subchart's. */
  chartTexts(part: 'templates' | 'files'): string[] {
    return (this.fields.chart?.[part] ?? []).map(({ data = '' }) => Buffer.from(data, 'base64').toString());
  }
}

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

/** A new body for a stored record. */
export interface RecordEdit {
  readonly revision: Revision;
  readonly body: JsonObject;
}

/** The edit that sets these fields of `info`, such as the status. */
export function withInfo(revision: Revision, fields: JsonObject): RecordEdit {
  const { body } = revision;
  return { revision, body: { ...body, info: { ...objectAt(body?.info), ...fields } } };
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
