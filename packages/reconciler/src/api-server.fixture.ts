// A real API server cannot be made to interleave requests the same way twice, so these tests have one in memory.
import { abortable, overlay, sameJson, type KubeObject } from '@belay/core';
import { ApiError } from '@belay/kube';

export type Fault = 'refuse' | 'loseReply';

/** Workflows in one namespace. Every request, reply and watch event waits in `inFlight` until a test delivers it. */
export class FakeApiServer {
  readonly objects = new Map();
  readonly templates = new Map();
  readonly inFlight: { readonly isWrite?: boolean; deliver(fault?: Fault): void }[] = [];
  readonly requests: string[] = [];
  /** Is shown each version that a controller replaces, and its successor. */
  onReplace = (_before, _after) => {};
  /** May throw, as an admission webhook does. */
  admit = (_object) => {};
  pods: KubeObject[] = [];
  readonly #watches = new Set<(before, after) => void>();
  #version = 0;

  /** Writes at once, as a user does. */
  put(object) {
    const { name } = object.metadata;
    const before = this.objects.get(name);
    const after = JSON.parse(JSON.stringify(object));
    if (sameJson(before, after)) return before;
    const isSameBody = sameJson({ ...before, metadata: {} }, { ...after, metadata: {} });
    after.metadata.generation = (before?.metadata.generation ?? 0) + (isSameBody ? 0 : 1);
    after.metadata.resourceVersion = String(++this.#version);
    this.objects.set(name, after);
    for (const notify of this.#watches) notify(before, after);
    return after;
  }

  /** `onWrite` is called when the client sends a write. */
  client(onWrite = () => {}) {
    const watches: { isStalled: boolean }[] = [];
    const read = (verb, signal, apply) => this.#request(verb, signal, apply, false);
    const write = async (verb, signal, apply) => {
      signal?.throwIfAborted();
      onWrite();
      return this.#request(verb, signal, apply, true);
    };
    return {
      discovery: { resolveKind: async (_version, kind) => ({ kind }) },
      find: ({ resource: { kind }, name }, { signal }) =>
        read(`get ${kind}`, signal, () => (kind === 'Workflow' ? this.objects : this.templates).get(name)),
      list: (_pods, { signal }) => read('list Pod', signal, () => ({ items: this.pods })),
      replace: ({ name }, body, { signal }) =>
        write('update Workflow', signal, () => {
          const before = this.#expectVersion(name, body.metadata.resourceVersion);
          this.admit(body);
          const after = this.put(body);
          this.onReplace(before, after);
          return { metadata: after.metadata };
        }),
      patch: ({ resource, name }, _type, patch, { signal }) =>
        write(`patch ${resource.kind} ${name}`, signal, () => {
          if (resource.kind === 'Pod') return {};
          return this.put(overlay(this.#expectVersion(name, patch.metadata.resourceVersion), patch));
        }),
      delete: ({ resource, name }, { preconditions }, { signal }) =>
        write(`delete ${resource.kind} ${name}`, signal, () => {
          if (resource.kind === 'Pod')
            return (this.pods = this.pods.filter((pod) => pod.metadata.name !== name));
          const before = this.#expectVersion(name, preconditions.resourceVersion);
          this.objects.delete(name);
          const last = { metadata: { ...before.metadata, resourceVersion: String(++this.#version) } };
          return this.#watches.forEach((notify) => notify(last, undefined));
        }),
      track: (_workflows, { labelSelector, signal }) => {
        const watch = { isStalled: false };
        watches.push(watch);
        return this.#track(labelSelector, signal, watch);
      },
      /** The watches that are open get no more events, as after a broken connection. */
      stallWatches: () => watches.forEach((watch) => (watch.isStalled = true)),
    };
  }

  #expectVersion(name: string, version: string | undefined) {
    const object = this.objects.get(name);
    if (object === undefined) throw new ApiError(404, { reason: 'NotFound' });
    if (version !== undefined && version !== object.metadata.resourceVersion)
      throw new ApiError(409, { reason: 'Conflict' });
    return object;
  }

  /** A request that has been sent still arrives after its signal has aborted. */
  #request(verb: string, signal: AbortSignal | undefined, apply: () => unknown, isWrite: boolean) {
    return abortable(signal, (resolve, reject) => {
      const deliver = (fault?: Fault) => {
        let reply: () => void;
        try {
          if (fault === 'refuse') throw new ApiError(403, { reason: 'Forbidden' });
          const result = structuredClone(apply());
          reply = () => resolve(result);
        } catch (error) {
          reply = () => reject(error);
        }
        // The real client sends a request again when its reply is lost.
        if (fault !== 'loseReply') this.inFlight.push({ deliver: reply });
        else if (!signal?.aborted) this.inFlight.push({ isWrite, deliver });
      };
      this.requests.push(verb);
      this.inFlight.push({ isWrite, deliver });
      return undefined;
    });
  }

  /** Events keep their order, but may be delivered long after they happened. */
  async *#track(selector: string, signal: AbortSignal, watch: { isStalled: boolean }) {
    const matches = (object) =>
      object !== undefined && selector.split(',').every((term) => holds(term, object.metadata.labels));
    const events: object[] = [];
    const notify = (before, after) => {
      if (matches(after)) events.push({ type: 'changed', object: after });
      else if (matches(before)) events.push({ type: 'gone', object: after ?? before });
      wake();
    };
    let wake = () => {};
    try {
      const list = () => {
        if (!signal.aborted) this.#watches.add(notify);
        return [...this.objects.values()].filter(matches);
      };
      yield { type: 'listed', objects: await this.#request('list Workflow', signal, list, false) };
      for (;;) {
        while (events.length === 0 || watch.isStalled)
          await abortable<void>(signal, (resolve) => void (wake = resolve));
        await abortable<void>(signal, (resolve) => void this.inFlight.push({ deliver: () => resolve() }));
        yield events.shift();
      }
    } finally {
      this.#watches.delete(notify);
    }
  }
}

function holds(term: string, labels = {}) {
  const [key = '', operator, value] = term.split(/(!?=)/);
  return operator === undefined ? key in labels : (labels[key] === value) === (operator === '=');
}
