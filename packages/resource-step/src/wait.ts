import { judge, type Condition } from '@belay/conditions';
import { BelayError, numberAt, textAt, type JsonObject } from '@belay/core';
import { describeTarget, type KubeClient, type Target } from '@belay/kube';
import type { Sighting } from './locate.ts';
import { uidOf } from './metadata.ts';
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
export async function waitForAll(
  client: KubeClient,
  sightings: readonly Sighting[],
  terms: Terms & { readonly signal: AbortSignal },
): Promise<void> {
  // Thousands may wait at once, and most of them for one object.
  const [only] = sightings;
  if (only !== undefined && sightings.length === 1) return void (await settle(client, only, terms));
  const awaited = new Map<Sighting, string>();
  await scoped(terms.signal, ({ signal }) => {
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

  for await (const state of statesOf(client, sighting, terms)) {
    const known = sighting.object;
    if (known !== undefined && (state === undefined || uidOf(state) !== uidOf(known))) throw deleted(name);
    sighting.object = state;
    if (state === undefined) {
      onProgress?.(`${name}: waiting for it to appear`);
      continue;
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
  }
  throw BelayError.from('the states of an object came to an end');
}

/** The state in hand comes first, so an object that is ready at once costs no request. */
async function* statesOf(
  client: KubeClient,
  { target, object: from }: Sighting,
  listener: Listener,
): AsyncGenerator<JsonObject | undefined> {
  yield from;
  const options = { ...calling(listener, target), patient: true };
  for await (const state of client.follow(target, { ...options, from })) {
    // A watch shows whole objects, even to those who asked for a subresource such as scale.
    const isView = target.subresource !== undefined && target.subresource !== 'status';
    yield isView && textAt(state, 'kind') === target.resource.kind
      ? await client.find(target, options)
      : state;
  }
}

function failed(object: string, reason: string, remedy: string): BelayError {
  return new BelayError('ConditionFailed', reason, { object, remedy });
}

function deleted(object: string): BelayError {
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
