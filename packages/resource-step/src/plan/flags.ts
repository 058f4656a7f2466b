import { BelayError, didYouMean } from '@belay/core';
import type { Action } from '../step.ts';
import { flagRules, oneWordAnItem, shortFlags, type Flags, type FlagValue } from './flag-table.ts';
import type { Validation } from './validation.ts';

/** An item of `flags` that is not an option: a type, a name, or TYPE/NAME. */
export interface Positional {
  readonly text: string;
  readonly index: number;
}

export interface CommandLine {
  readonly flags: Flags;
  readonly words: readonly Positional[];
}

interface Option {
  /** The long name, with its dashes. */
  readonly name: string;
  readonly value: string | undefined;
  readonly index: number;
}

/** Reads `flags` as kubectl would. Undefined when any item is wrong or pending. */
export function readFlags(
  items: readonly string[],
  action: Action | undefined,
  check: Validation,
): CommandLine | undefined {
  const { options, words } = split(items);
  let flags: Flags = {};
  let complete = !items.some(check.isPending);
  for (const option of options) {
    const path = ['flags', option.index];
    const parsed = check.attempt(path, () => valueOfFlag(option, action, check));
    const { warning, ...settings } = parsed ?? {};
    if (warning !== undefined) check.warn(path, `${option.name} has no effect: ${warning}.`);
    flags = { ...flags, ...settings };
    complete &&= parsed !== undefined;
  }
  if (!complete) return undefined;

  const conflict = conflictIn(flags, action);
  if (conflict === undefined) return { flags, words };
  return check.refuse(['flags'], new BelayError('InvalidFlag', conflict));
}

function split(items: readonly string[]): { options: Option[]; words: Positional[] } {
  const options: Option[] = [];
  const words: Positional[] = [];
  let taken = -1;
  for (const [index, text] of items.entries()) {
    if (index === taken) continue;
    const [, typed, attached] = /^(--[^=]*)(?:=(.*))?$/s.exec(text) ?? /^(-.)(?:=?(.*))?$/s.exec(text) ?? [];
    if (typed === undefined) {
      words.push({ text, index });
      continue;
    }
    const name = shortFlags.get(typed) ?? typed;
    const next = items[index + 1];
    if (text === typed && next !== undefined && takesAsValue(name, next)) taken = index + 1;
    options.push({ name, value: taken > index ? next : attached, index });
  }
  return { options, words };
}

/** kubectl reads `--cascade orphan` as a background deletion of something named `orphan`. No one means that. */
function takesAsValue(name: string, next: string): boolean {
  const rule = flagRules.get(name);
  return rule !== undefined && (rule.choices?.words.includes(next) ?? true);
}

function valueOfFlag(
  { name, value }: Option,
  action: Action | undefined,
  { isPending, inPod }: Validation,
): FlagValue {
  const rule = inPod || (name !== '--kubeconfig' && name !== '--context') ? flagRules.get(name) : undefined;
  if (rule === undefined) {
    const nameIsPending = isPending(name.startsWith('--') ? name : name + (value ?? ''));
    if (nameIsPending) return {};
    throw unsupported(name);
  }
  if (action !== undefined && !rule.actions.includes(action)) {
    throw new BelayError('InvalidFlag', `the flag ${name} is not supported with ${action}`, {
      remedy: `Remove it: it is for ${rule.actions.join(', ')}.`,
    });
  }
  const given = value ?? rule.choices?.implied;
  if (given === undefined) throw new BelayError('InvalidFlag', `the flag ${name} needs a value`);
  try {
    return isPending(given) ? {} : rule.read(given);
  } catch (thrown) {
    throw BelayError.from(thrown).about(name);
  }
}

const otherCluster = 'To act in another cluster, name it with the annotation belay/cluster alone.';
const alternatives: ReadonlyMap<string, string> = new Map([
  ['--kubeconfig', otherCluster],
  ['--context', otherCluster],
  ['--type', 'Use mergeStrategy.'],
  ...['-f', '--filename', '-p', '--patch'].map((name) => [name, 'Use manifest.'] as const),
]);

function unsupported(name: string): BelayError {
  // What follows a space is a value, which may be a credential.
  const [flag = name, ...rest] = name.split(/\s/);
  const remedy =
    rest.length > 0 && flagRules.has(flag)
      ? oneWordAnItem
      : (alternatives.get(flag) ?? didYouMean(flag, flagRules.keys()) ?? 'Remove it.');
  return new BelayError('InvalidFlag', `the flag ${flag}${rest.length > 0 ? ' ...' : ''} is not supported`, {
    remedy,
  });
}

function conflictIn(flags: Flags, action: Action | undefined): string | undefined {
  const selects = (flags.labelSelector ?? flags.fieldSelector) !== undefined;
  const tunesRemoval = (flags.gracePeriod ?? flags.timeout ?? flags.propagationPolicy) !== undefined;
  if (flags.all && selects) return '--all cannot be combined with a selector';
  if (flags.forceConflicts && !flags.serverSide) return '--force-conflicts needs --server-side';
  if (flags.serverSide && flags.dryRun === 'client')
    return '--server-side needs --dry-run=server, not client';
  if (action === 'apply' && flags.subresource && !flags.serverSide)
    return '--subresource needs --server-side';
  if (action === 'delete' && flags.force && (flags.gracePeriod ?? 0) > 0)
    return '--force cannot be combined with a --grace-period above 0';
  if (action !== 'replace') return undefined;
  if (flags.force && (flags.dryRun ?? flags.subresource) !== undefined)
    return '--force cannot be combined with --dry-run or --subresource';
  return tunesRemoval && !flags.force ? '--cascade, --grace-period and --timeout need --force' : undefined;
}
