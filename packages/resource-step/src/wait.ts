import { judge, type Condition } from '@belay/conditions';
import { BelayError, numberAt, textAt, type JsonObject } from '@belay/core';
import { describeTarget, uidOf, type KubeClient, type Target } from '@belay/kube';
import type { Sighting } from './locate.ts';
import { scoped } from './scoped.ts';
import { calling, type Listener } from './session.ts';

export interface Criteria {
  /** Without one, the object is checked once. */
  readonly success?: Condition | undefined;
  readonly failure?: Condition | undefined;
}

export interface WaitOptions extends Criteria, Listener {
  /** Wait for a missing object, instead of failing. */
  readonly appear?: boolean | undefined;
}

interface Terms extends Criteria, Listener {
  /** `written`: status from before the write decides nothing. `rehearsed`: nothing will ever change. */
  readonly origin: 'read' | 'written' | 'rehearsed';
}

/**
 * The object, in the state that met the success condition. Rejects with `ConditionFailed`, `ObjectDeleted`,
 * an ApiError, or the signal's reason.
 */
export async function waitForObject(
  client: KubeClient,
  target: Target,
  options: WaitOptions,
): Promise<JsonObject> {
  const listener = { ...options, onProgress: withoutRepeats(options.onProgress) };
  const reading = { ...calling(listener, target), patient: true };
  const object = await (options.appear ? client.find(target, reading) : client.get(target, reading));
  return settle(client, { target, object }, { ...listener, origin: 'read' });
}

/** Waits until each object has met the success condition, or any fails. The sightings are kept up to date. */
export function waitForAll(
  client: KubeClient,
  sightings: readonly Sighting[],
  terms: Terms & { readonly signal: AbortSignal },
): Promise<unknown> {
  // Thousands may wait at once, and most of them for one object.
  const [only] = sightings;
  if (only !== undefined && sightings.length === 1) return settle(client, only, terms);
  const awaited = new Map<Sighting, string>();
  return scoped(terms.signal, ({ signal }) => {
    const report = (): void => {
      if (awaited.size > 0 && !signal.aborted) terms.onProgress?.(summarise(awaited));
    };
    const waits = sightings.map(async (sighting) => {
      const onProgress = (line: string): void => {
        awaited.set(sighting, line);
        report();
      };
      await settle(client, sighting, { ...terms, signal, onProgress });
      if (awaited.delete(sighting)) report();
    });
    return Promise.all(waits);
  });
}

export function withoutRepeats(listen: Listener['onProgress']): (message: string) => void {
  let last: string | undefined;
  return (message) => {
    if (message !== last) listen?.(message);
    last = message;
  };
}

async function settle(client: KubeClient, sighting: Sighting, terms: Terms): Promise<JsonObject> {
  const { target, object: from } = sighting;
  const { success, failure, origin, onProgress } = terms;
  const name = describeTarget(target);
  const generation = origin === 'written' && success ? numberAt(from, 'metadata', 'generation') : undefined;

  /** The state, if it ends the wait. */
  const weigh = async (state: JsonObject | undefined): Promise<JsonObject | undefined> => {
    const known = sighting.object;
    if (known !== undefined && (state === undefined || uidOf(state) !== uidOf(known))) throw deleted(name);
    sighting.object = state;
    if (state === undefined) {
      onProgress?.(`${name}: waiting for it to appear`);
      return undefined;
    }
    const verdict = await judge(state, { success, failure, generation }).catch((thrown: unknown) => {
      throw BelayError.from(thrown).about(name);
    });
    if (verdict.state === 'met') return state;
    if (verdict.state === 'failed')
      throw failed(name, verdict.reason, 'See its status and events for the cause.');
    if (origin === 'rehearsed')
      throw failed(name, `a dry run can never meet ${verdict.reason}`, 'Remove the condition or --dry-run.');
    onProgress?.(`${name}: waiting for ${verdict.reason}`);
    return undefined;
  };

  // The state in hand comes first, so an object that is ready at once costs no request.
  const ready = await weigh(from);
  if (ready !== undefined) return ready;
  const options = { from, patient: true, ...calling(terms, target) };
  // A watch shows whole objects, even to those who asked for a subresource such as scale.
  const isView = target.subresource !== undefined && target.subresource !== 'status';
  for await (const state of client.follow(target, options)) {
    const isWhole = isView && textAt(state, 'kind') === target.resource.kind;
    const met = await weigh(isWhole ? await client.find(target, options) : state);
    if (met !== undefined) return met;
  }
  throw BelayError.from('the states of an object came to an end');
}

function failed(object: string, reason: string, remedy: string): BelayError {
  return new BelayError('ConditionFailed', reason, { object, remedy });
}

export function deleted(object: string): BelayError {
  return new BelayError(
    'ObjectDeleted',
    'The resource has been deleted while its status was still being checked',
    {
      object,
      remedy: 'Look for what removed it, such as a TTL, an owner or another step.',
    },
  );
}

const linesShown = 3;

function summarise(awaited: ReadonlyMap<Sighting, string>): string {
  const shown: string[] = [];
  for (const line of awaited.values()) if (shown.push(line) === linesShown) break;
  const more = awaited.size - shown.length;
  return shown.join('; ') + (more > 0 ? `; and ${more} more` : '');
}
