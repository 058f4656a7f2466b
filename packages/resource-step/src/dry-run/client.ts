import {
  BelayError,
  hasUnknownText,
  isJsonObject,
  metadataOf,
  sameJson,
  stringifyJson,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import {
  ApiError,
  hasStatus,
  KubeClient,
  type Access,
  type ApiRequest,
  type CallOptions,
  type ClientOptions,
  type Collection,
  type ListOptions,
  type Page,
  type PatchType,
  type Target,
  type WriteOptions,
} from '@belay/kube';
import { withMetadata } from '../metadata.ts';
import { withoutPlaceholders, withPlaceholders, withUnknownName } from './assigned.ts';
import { checkImmutable, patchLocally, refusal } from './patch.ts';
import type { PlannedCluster } from './planned-cluster.ts';
import { keyOf } from './planned-objects.ts';
import { newLog, type StepLog } from './step-log.ts';
import { blamesKnownField, isDenial, notYet, whyUnchecked } from './unchecked.ts';

interface Answer {
  readonly reply: JsonObject;
  /** Why the reply is not the server's. */
  readonly unchecked?: string | undefined;
  /** What the server could not check, although the reply is its own. */
  readonly partly?: string | undefined;
}

interface Write {
  readonly request: Json;
  /** Sends it as a dry run. */
  readonly send: () => Promise<KubeObject>;
  /** What it makes of an object, without the server. */
  readonly change: (object: KubeObject) => Promise<JsonObject>;
}

/**
 * A client that changes nothing. Each write goes to the server as a dry run, and later requests see its result. Steps
 * have to use it one at a time.
 */
export class DryRunClient extends KubeClient {
  readonly planned: PlannedCluster;
  #log = newLog();
  #kindsAssumed = 0;

  constructor(access: Access, planned: PlannedCluster, options?: ClientOptions) {
    super(access, options);
    this.planned = planned;
    this.discovery.assume([]);
  }

  beginStep(): StepLog {
    this.#assumeKinds();
    return (this.#log = newLog());
  }

  override request(request: ApiRequest & Pick<WriteOptions, 'once'>): Promise<Json> {
    const isSafe = (request.method ?? 'GET') === 'GET' || request.query?.dryRun === 'All';
    return isSafe ? super.request(request) : Promise.reject(BelayError.from('a dry run was about to write'));
  }

  override async get(target: Target, options: CallOptions = {}): Promise<KubeObject> {
    const planned = this.planned.objects.get(target);
    const isNew = this.planned.objects.missingFor(target) !== undefined;
    this.#know(
      target,
      planned
        ? planned.isChecked
          ? 'all-but-status'
          : 'name'
        : this.planned.hasWaited
          ? 'all-but-status'
          : 'whole',
    );
    if (planned?.object) return planned.object;
    if (planned === undefined && !isNew) return super.get(target, options);
    this.#log.missedInNew ||= planned === undefined;
    throw refusal(target, 404, 'NotFound', `${target.resource.plural} "${target.name}" not found`);
  }

  override async list(collection: Collection, options: ListOptions = {}): Promise<Page> {
    const query = [collection.namespace, options.labelSelector, options.fieldSelector].join(' ');
    this.#log.isUncertain ||= hasUnknownText(query) || this.planned.doubted.in(collection).size > 0;
    const real = this.planned.objects.missingFor(collection)
      ? { items: [], version: undefined }
      : await super.list(collection, options);
    const items = this.planned.objects.over(collection, real.items, options);
    for (const {
      metadata: { name = '', namespace },
    } of items) {
      const target = { ...collection, namespace, name };
      if (this.planned.objects.get(target)) await this.get(target);
      else this.#know(target, this.planned.hasWaited ? 'all-but-status' : 'whole');
    }
    return { ...real, items };
  }

  /** Whether the object is in a namespace or of a kind that an earlier step would create. */
  #isInNew(collection: Collection): boolean {
    return this.planned.objects.missingFor(collection) !== undefined;
  }

  override async create(
    collection: Collection | Target,
    given: JsonObject,
    options: WriteOptions = {},
  ): Promise<KubeObject> {
    const body = withUnknownName(given);
    const target = { ...collection, name: metadataOf(body).name ?? '' };
    const gone = this.planned.objects.deletedAbove(target);
    if (gone) {
      this.#know(gone, 'name');
      throw refusal(target, 404, 'NotFound', `${gone.resource.plural} "${gone.name}" not found`);
    }
    const planned = this.planned.objects.get(target);
    // A refusal may be of an object that the real run will not find.
    this.#know(target, 'name');
    if (planned?.object) {
      throw refusal(
        target,
        409,
        'AlreadyExists',
        `${target.resource.plural} "${target.name}" already exists`,
      );
    }
    const answer = await this.#ask(target, body, () => super.create(target, body, asDryRun(options))).catch(
      (error: unknown) => {
        // Admission and validation have passed by the time that the server looks for the name.
        if (!planned || !hasStatus(error, 409)) throw error;
        return {
          reply: body,
          unchecked: 'it replaces an object that is still there, so its defaults are not shown',
        };
      },
    );
    return this.#record(target, { before: undefined, request: body, real: undefined }, answer, options);
  }

  override async replace(target: Target, body: JsonObject, options: WriteOptions = {}): Promise<KubeObject> {
    const write = {
      request: body,
      send: () => super.replace(target, body, asDryRun(options)),
      change: async () => body,
    };
    const isPlanned = this.planned.objects.get(target) ?? this.#isInNew(target);
    return isPlanned ? this.#rewrite(target, write, options) : this.#update(target, write, options);
  }

  override async patch(
    target: Target,
    type: PatchType,
    body: Json,
    options: WriteOptions = {},
  ): Promise<KubeObject> {
    const planned = this.planned.objects.get(target);
    const isCreation =
      type === 'apply' &&
      isJsonObject(body) &&
      planned?.object === undefined &&
      (planned ?? this.#isInNew(target));
    if (isCreation)
      return this.create(target, body, { ...options, query: { ...options.query, force: undefined } });
    const write = {
      request: body,
      send: () => super.patch(target, type, body, asDryRun(options)),
      change: (object: KubeObject) => patchLocally(this, target, object, { type, body }),
    };
    if (planned === undefined && !this.#isInNew(target)) return this.#update(target, write, options);
    // Only the server knows which fields a server-side apply would remove.
    if (type === 'apply') this.planned.doubt(target);
    return this.#rewrite(target, write, options);
  }

  override async delete(
    target: Target,
    deleteOptions: JsonObject = {},
    options: WriteOptions = {},
  ): Promise<KubeObject | undefined> {
    const before = await this.#read(target, options);
    const missing = this.planned.objects.missingFor(target);
    // For an object that it does not have yet, the server still checks the right to delete it.
    const body = { ...deleteOptions, preconditions: undefined, dryRun: ['All'] };
    const reply = missing ? undefined : await super.delete(target, body, asDryRun(options));
    const deleted = this.planned.objects.get(target) ? before : (before ?? reply);
    if (deleted === undefined || deleteOptions.dryRun) return undefined;
    this.planned.write({ target, object: undefined, real: undefined, isChecked: true });
    this.#log.writes.push({
      target,
      before: deleted,
      after: undefined,
      unchecked: missing && notYet(missing),
    });
    return undefined;
  }

  /** A write of an object that no earlier step has touched. */
  async #update(
    target: Target,
    { request, send, change }: Write,
    options: WriteOptions,
  ): Promise<KubeObject> {
    const before = await this.#read(target, options);
    const fallback = before && (() => change(before).catch(() => before));
    const answer = await this.#ask(target, request, send, fallback);
    if (target.subresource === undefined)
      return this.#record(target, { before, request, real: before }, answer, options);
    const after = withPlaceholders(answer.reply, before ? [before] : [], `${this.planned.writes++}`);
    if (options.query?.dryRun) return after;
    this.#log.writes.push({ target, before, after, unchecked: answer.unchecked });
    this.planned.doubt(target);
    return after;
  }

  /** A write of a planned object. The server is asked about the result, since it cannot start from that object. */
  async #rewrite(target: Target, { send, change }: Write, options: WriteOptions): Promise<KubeObject> {
    const before = await this.get(target);
    const { real } = this.planned.objects.get(target) ?? {};
    // Of the answer to the write itself, only the lack of a right says anything about the real run.
    if (!this.#isInNew(target))
      await send().catch((error: unknown) => {
        if (!(error instanceof ApiError) || isDenial(error.reason)) throw error;
      });
    const changed = await change(before);
    checkImmutable(target, before, changed);
    const check = (object: JsonObject): Promise<KubeObject> => {
      const [body, { query }] = [withoutPlaceholders(object), asDryRun(options)];
      const calls = { ...options, query: { ...query, force: undefined } };
      return real
        ? super.replace(target, withMetadata(body, { resourceVersion: real.metadata.resourceVersion }), calls)
        : super.create(target, body, calls);
    };
    const local = (unchecked: string): Answer => ({ reply: changed, unchecked });
    const answer = target.subresource
      ? local('the server cannot check a subresource of an object that an earlier step changes')
      : await this.#ask(target, changed, () => check(changed)).catch(async (error: unknown) => {
          const isOfThisWrite = await check(before).then(
            () => true,
            () => false,
          );
          if (isOfThisWrite || !(error instanceof ApiError)) throw error;
          this.#log.isSureToFail = false;
          return local('the server cannot check it before the earlier steps have run');
        });
    if (target.subresource) this.planned.doubt(target);
    const partly =
      real || sameJson(before.spec, answer.reply.spec)
        ? undefined
        : 'the server takes it for a new object, and so misses a change to an immutable field';
    const after = this.#record(target, { before, request: changed, real }, { ...answer, partly }, options);
    this.#know(target, answer.unchecked ? 'name' : 'all-but-status');
    return after;
  }

  /** The server's reply. If only the earlier steps or the placeholders stand in its way, `fallback` or else the request. */
  async #ask(
    target: Target,
    request: Json,
    send: () => Promise<KubeObject>,
    fallback?: () => Promise<JsonObject>,
  ): Promise<Answer> {
    const unchecked = async (reason: string): Promise<Answer> => {
      if (fallback) this.planned.doubt(target);
      return { reply: (await fallback?.()) ?? (isJsonObject(request) ? request : {}), unchecked: reason };
    };
    const missing = this.planned.objects.missingFor(target);
    if (missing) return unchecked(notYet(missing));
    try {
      return { reply: await send() };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const create = (name: string): boolean => this.planned.objects.hasNew(name);
      const sent = isJsonObject(request) ? withoutPlaceholders(request) : request;
      this.#log.isSureToFail = blamesKnownField(error.reason, sent);
      if (this.#log.isSureToFail) throw error;
      const reason = whyUnchecked(error, target, sent, {
        create,
        mayHaveChanged: this.planned.mayHaveChanged,
      });
      if (reason) return unchecked(reason);
      throw error;
    }
  }

  #record(
    target: Target,
    {
      before,
      request,
      real,
    }: { before: KubeObject | undefined; request: Json; real: KubeObject | undefined },
    { reply, unchecked, partly }: Answer,
    { query }: WriteOptions,
  ): KubeObject {
    const known = [before, request].filter((object) => isJsonObject(object));
    const after = withPlaceholders(reply, known, `${keyOf(target)} ${this.planned.writes++}`);
    // A Secret has its placeholders in base64, where nothing finds them.
    const isChecked = !unchecked && !(after.kind === 'Secret' && hasUnknownText(stringifyJson(request)));
    this.#know(target, isChecked ? (before && this.planned.hasWaited ? 'all-but-status' : 'whole') : 'name');
    // The step itself has asked for a dry run.
    if (query?.dryRun) return after;
    this.planned.write({ target, object: after, real, isChecked });
    this.#log.writes.push({ target, before, after, unchecked: unchecked ?? partly });
    this.#assumeKinds();
    return after;
  }

  #assumeKinds(): void {
    const all = this.planned.objects.definedResources;
    this.discovery.assume(all.slice(this.#kindsAssumed));
    this.#kindsAssumed = all.length;
  }

  /** Undefined also for an object that the step may write but not read. */
  #read(target: Target, { signal }: CallOptions): Promise<KubeObject | undefined> {
    return this.find(target, { signal }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      this.#log.isUncertain = true;
      return undefined;
    });
  }

  #know(target: Target, knowledge: 'whole' | 'all-but-status' | 'name'): void {
    const key = keyOf(target);
    const isUncertain = this.planned.isDoubted(target) || hasUnknownText(key);
    this.#log.isUncertain ||= isUncertain;
    this.#log.knowledge.set(key, isUncertain ? 'name' : knowledge);
  }
}

function asDryRun(options: WriteOptions): WriteOptions {
  return { ...options, query: { ...options.query, dryRun: 'All' } };
}
