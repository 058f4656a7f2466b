import { wellTyped, type Described, type JsonObject } from '@belay/core';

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
    metadata: { name: 'string', version: 'string', appVersion: 'string' },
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

export interface Hook {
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

  get hooks(): Hook[] {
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

  /** The text of each template, or of each other file. A record holds none of a subchart's. */
  chartTexts(part: 'templates' | 'files'): string[] {
    return (this.fields.chart?.[part] ?? []).map(({ data = '' }) => Buffer.from(data, 'base64').toString());
  }
}
