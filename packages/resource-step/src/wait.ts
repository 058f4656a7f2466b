import { judge, type Criteria, type Verdict } from '@belay/conditions';
import { BelayError, metadataOf, type JsonObject } from '@belay/core';
import { describeTarget, type KubeClient, type Target } from '@belay/kube';
import type { Located } from './locate.ts';
import { withChildSignal } from './child-signal.ts';
import { callOptions, type Reporter } from './session.ts';
import { lacksConditions } from './status-schema.ts';

export interface WaitOptions extends Criteria, Reporter {
  /** Wait for a missing object, instead of failing. */
  readonly appear?: boolean | undefined;
}

interface WaitSettings extends Criteria, Reporter {
  /** `written`: status from before the write decides nothing. `dry-run`: nothing will ever change. */
  readonly origin: 'read' | 'written' | 'dry-run';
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
  const reporter = { ...options, onProgress: withoutRepeats(options.onProgress) };
  const reading = { ...callOptions(reporter, target), retryForever: true };
  const object = await (options.appear ? client.find(target, reading) : client.get(target, reading));
  return waitForOne(client, { target, object }, { ...reporter, origin: 'read' });
}

/** Waits until each object has met the success condition, or any fails. Each `object` is kept up to date. */
export function waitForAll(
  client: KubeClient,
  targets: readonly Located[],
  settings: WaitSettings & { readonly signal: AbortSignal },
): Promise<unknown> {
  // Thousands may wait at once, and most of them for one object.
  const [only] = targets;
  if (only !== undefined && targets.length === 1) return waitForOne(client, only, settings);
  const awaited = new Map<Located, string>();
  return withChildSignal(settings.signal, ({ signal }) => {
    const report = (): void => {
      if (awaited.size > 0 && !signal.aborted) settings.onProgress?.(summarise(awaited));
    };
    const waits = targets.map(async (located) => {
      const onProgress = (line: string): void => {
        awaited.set(located, line);
        report();
      };
      await waitForOne(client, located, { ...settings, signal, onProgress });
      if (awaited.delete(located)) report();
    });
    return Promise.all(waits);
  });
}

export function withoutRepeats(listen: Reporter['onProgress']): (message: string) => void {
  let last: string | undefined;
  return (message) => {
    if (message !== last) listen?.(message);
    last = message;
  };
}

async function waitForOne(client: KubeClient, located: Located, settings: WaitSettings): Promise<JsonObject> {
  const { target, object: from } = located;
  const { success, failure, origin, onProgress } = settings;
  const name = describeTarget(target);
  const generation = origin === 'written' && success ? metadataOf(from).generation : undefined;

  /** The state, if it ends the wait. */
  const evaluate = async (state: JsonObject | undefined): Promise<JsonObject | undefined> => {
    const known = located.object;
    if (known && (!state || metadataOf(state).uid !== metadataOf(known).uid)) throw deleted(name);
    located.object = state;
    if (state === undefined) {
      onProgress?.(`${name}: waiting for it to appear`);
      return undefined;
    }
    const verdict = await judgeNamed(name, state, {
      success,
      failure,
      generation,
      lacksConditions: () => lacksConditions(client, target.resource, settings.signal),
    });
    if (verdict.state === 'met') return state;
    if (verdict.state === 'failed')
      throw failed(name, verdict.reason, 'See its status and events for the cause.');
    if (origin === 'dry-run')
      throw failed(name, `a dry run can never meet ${verdict.reason}`, 'Remove the condition or --dry-run.');
    onProgress?.(`${name}: waiting for ${verdict.reason}`);
    return undefined;
  };

  // The known state is evaluated first, so an object that is ready at once costs no request.
  const ready = await evaluate(from);
  if (ready !== undefined) return ready;
  const options = { from, retryForever: true, ...callOptions(settings, target) };
  // A watch shows whole objects, even to those who asked for a subresource such as scale.
  const isView = target.subresource !== undefined && target.subresource !== 'status';
  for await (const state of client.follow(target, options)) {
    const isWhole = isView && state?.kind === target.resource.kind;
    const met = await evaluate(isWhole ? await client.find(target, options) : state);
    if (met !== undefined) return met;
  }
  throw BelayError.from('the states of an object came to an end');
}

/** `judge`, with the object's name in any error. */
export function judgeNamed(name: string, ...args: Parameters<typeof judge>): Promise<Verdict> {
  return judge(...args).catch((thrown: unknown) => Promise.reject(BelayError.from(thrown).about(name)));
}

function failed(object: string, reason: string, remedy: string): BelayError {
  return new BelayError('ConditionFailed', reason, { object, remedy });
}

export function deleted(object: string): BelayError {
  const reason = 'The resource has been deleted while its status was still being checked';
  const remedy = 'Look for what removed it, such as a TTL, an owner or another step.';
  return new BelayError('ObjectDeleted', reason, { object, remedy });
}

const linesShown = 3;

function summarise(awaited: ReadonlyMap<Located, string>): string {
  const shown: string[] = [];
  for (const line of awaited.values()) if (shown.push(line) === linesShown) break;
  const more = awaited.size - shown.length;
  return shown.join('; ') + (more > 0 ? `; and ${more} more` : '');
}
