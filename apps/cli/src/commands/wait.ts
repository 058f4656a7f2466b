import { parseCondition, type Condition } from '@belay/conditions';
import { BelayError, formatDuration, objectAt, parseDuration, setAlarm, type JsonObject } from '@belay/core';
import { describeTarget } from '@belay/kube';
import { waitForObject } from '@belay/resource-step';
import { connect } from '../cluster.ts';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';

export interface WaitOptions extends CommonOptions {
  readonly for: string;
  readonly failOn?: string | undefined;
  readonly timeout?: string | undefined;
  readonly appear?: boolean | undefined;
}

export async function wait(
  operands: string[],
  options: WaitOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const { type, name } = readObjectName(operands);
  const success = await readCondition(options.for, 'success', terminal);
  const failure =
    options.failOn === undefined ? undefined : await readCondition(options.failOn, 'failure', terminal);
  const timeout = parseDuration(options.timeout ?? '0') || Infinity;

  await using cluster = await connect(options, terminal);
  using interrupts = listenForInterrupts();
  const { client } = cluster;
  const stop = new AbortController();
  let progress: string | undefined;
  const giveUp = (code: 'TimedOut' | 'Interrupted', why: string): void =>
    stop.abort(new BelayError(code, `${why}; ${progress ?? `no answer yet about ${type}/${name}`}`));
  interrupts.first.addEventListener('abort', () => giveUp('Interrupted', 'interrupted'));
  const startedAt = Date.now();
  const cancelAlarm = setAlarm(startedAt + timeout, () =>
    giveUp('TimedOut', `timed out after ${formatDuration(timeout)}`),
  );

  try {
    const { signal } = stop;
    const resource = await client.discovery.resolveType(type, { signal });
    const target = { resource, name, namespace: options.namespace ?? client.namespace };
    const object = await waitForObject(client, target, {
      success,
      failure,
      appear: options.appear ?? false,
      signal,
      onProgress: (message) => {
        if (message !== progress) terminal.note((progress = message));
      },
    });
    const took = formatDuration(Date.now() - startedAt);
    if (options.output === 'json') terminal.json(withoutSecretData(object));
    else terminal.result([`${describeTarget(target)} met the condition after ${took}`]);
    return exitStatus.done;
  } finally {
    cancelAlarm();
  }
}

function readObjectName(operands: readonly string[]): { type: string; name: string } {
  const [type, name, ...extra] = operands.flatMap((operand) => operand.split('/'));
  if (type && name && extra.length === 0) return { type, name };
  throw new BelayError('Usage', `'${operands.join(' ')}' does not name one object`, {
    remedy: 'Write TYPE/NAME, such as deployment/web.',
  });
}

/** Translates or rejects kubectl's forms of `--for`. Read as selectors, they would name fields that never appear. */
async function readCondition(
  text: string,
  role: 'success' | 'failure',
  terminal: Terminal,
): Promise<Condition> {
  if (/^(\s*|delete|create|jsonpath=.*)$/s.test(text)) {
    throw new BelayError('InvalidCondition', `'${text}' is not a condition`, {
      remedy:
        "Write one such as 'status.phase == Active' or 'ready()'. To wait for an object to exist, add --appear.",
    });
  }
  const [, type, value = 'True'] = /^condition=([-\w./]+)(?:=(\w+))?$/.exec(text) ?? [];
  const written = type === undefined ? text : kubectlCondition(type, value);
  const condition = await parseCondition(written, role);
  condition.warnings.forEach((warning) => terminal.warning(warning));
  return condition;
}

/** kubectl matches both words without regard to case. */
function kubectlCondition(type: string, value: string): string {
  const matches = `c.type.lowerAscii() == '${type.toLowerCase()}' && c.status.lowerAscii() == '${value.toLowerCase()}'`;
  return `cel: self.status.conditions.exists(c, ${matches})`;
}

/** The last-applied annotation repeats the data. */
function withoutSecretData(object: JsonObject): JsonObject {
  if (object.apiVersion !== 'v1' || object.kind !== 'Secret') return object;
  const metadata = { ...objectAt(object, 'metadata'), annotations: undefined };
  return { ...object, data: undefined, metadata };
}
