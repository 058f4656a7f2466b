// Answers the engine's requests from a test's files, as a cluster that held just those would.
import { BelayError, labelOf, textAt, type FieldPath, type JsonObject } from '@belay/core';
import type { RequestEvent } from '../engine/protocol/events.ts';
import type { Answer, Request, RequestKind } from '../engine/protocol/requests.ts';
import { configMapTypeLabel } from '../names.ts';
import type { Lock } from '../spec/locks.ts';
import type { Template, TemplateRef } from '../spec/schema.ts';
import { TestAborted } from './failure.ts';

export interface RequestSources {
  /** Where the test is in its file. */
  readonly at: FieldPath;
  readonly configMaps: ReadonlyMap<string, JsonObject>;
  readonly importTemplate: (templateRef: TemplateRef) => Promise<Record<string, Template>>;
}

type Answerers = {
  readonly [Kind in Exclude<RequestKind, 'lock'>]: (
    request: Request<Kind>,
  ) => Answer<Kind> | Promise<Answer<Kind>>;
};

export class Requests {
  readonly #sources: RequestSources;
  readonly #post: (event: RequestEvent) => void;
  readonly #cached = new Map<string, string>();
  /** Both by the id of the request. The workflow is alone, so the first waiter that fits gets a lock. */
  readonly #holding = new Map<string, readonly Lock[]>();
  readonly #waiting = new Map<string, { readonly locks: readonly Lock[]; message?: string }>();
  readonly #holders = new Map<string, number>();
  #mayGrant = false;

  readonly #answerers: Answerers = {
    configMapKey: ({ name, key }) => this.#read(name, key, 'Parameter'),
    template: ({ templateRef }) => this.#sources.importTemplate(templateRef),
    readCache: ({ cacheName, key }) =>
      this.#cached.get(`${cacheName}/${key}`) ?? this.#read(cacheName, key, 'Cache'),
    writeCache: ({ cacheName, key, entry }) => void this.#cached.set(`${cacheName}/${key}`, entry),
    createOwned: () => undefined,
    deleteOwned: () => 'Deleted',
  };

  constructor(sources: RequestSources, post: (event: RequestEvent) => void) {
    this.#sources = sources;
    this.#post = post;
  }

  async ask(id: string, request: Request): Promise<void> {
    try {
      if (request.kind !== 'lock')
        return this.#post({ type: 'answer', id, kind: request.kind, answer: await this.#answer(request) });
      const { locks, held } = request;
      if (held || this.#holding.has(id)) return this.#grant(id, locks);
      for (const lock of locks) this.#sizeOf(lock);
      this.#waiting.set(id, { locks });
      this.#mayGrant = true;
    } catch (thrown) {
      if (thrown instanceof TestAborted) throw thrown;
      const { code, message } = BelayError.from(thrown);
      this.#post({ type: 'rejection', id, reason: code, message });
    }
  }

  release(id: string): void {
    this.#count(this.#holding.get(id) ?? [], -1);
    this.#mayGrant = this.#holding.delete(id) || this.#mayGrant;
    this.#waiting.delete(id);
  }

  grantLocks(): void {
    if (!this.#mayGrant) return;
    this.#mayGrant = false;
    for (const [id, waiter] of this.#waiting) {
      const full = waiter.locks.find((lock) => (this.#holders.get(lock.id) ?? 0) >= this.#sizeOf(lock));
      if (full === undefined) this.#grant(id, waiter.locks);
      else if (waiter.message === undefined)
        this.#post({ type: 'waiting', id, message: (waiter.message = `Waiting for ${full.id} lock`) });
    }
  }

  #answer<Kind extends keyof Answerers>(request: Request<Kind>): Answer<Kind> | Promise<Answer<Kind>> {
    return this.#answerers[request.kind](request);
  }

  #grant(id: string, locks: readonly Lock[]): void {
    if (!this.#holding.has(id)) this.#count(locks, 1);
    this.#holding.set(id, locks);
    this.#waiting.delete(id);
    this.#post({ type: 'answer', id, kind: 'lock', answer: undefined });
  }

  #count(locks: readonly Lock[], change: number): void {
    for (const { id } of locks) this.#holders.set(id, (this.#holders.get(id) ?? 0) + change);
  }

  #sizeOf({ limit }: Lock): number {
    if (limit === undefined) return 1;
    if (!this.#sources.configMaps.has(limit.name)) {
      const message = `the files hold no ConfigMap ${limit.name}, which has a semaphore's size. Add it to them.`;
      throw new TestAborted({ path: this.#sources.at, message });
    }
    const size = textAt(this.#sources.configMaps.get(limit.name), 'data', limit.key)?.trim() ?? '';
    if (/^\d{1,9}$/.test(size)) return Number(size);
    throw new BelayError(
      'InvalidWorkflow',
      `the test's files have no whole number under its key '${limit.key}'`,
      {
        object: `ConfigMap ${limit.name}`,
        remedy: "Put the semaphore's size there.",
      },
    );
  }

  #read(name: string, key: string, type: 'Parameter' | 'Cache'): string | undefined {
    const found = this.#sources.configMaps.get(name);
    if (found === undefined || labelOf(found, configMapTypeLabel) === type) return textAt(found, 'data', key);
    throw new BelayError('InvalidWorkflow', `it lacks the label ${configMapTypeLabel}: ${type}`, {
      object: `ConfigMap ${name}`,
    });
  }
}
