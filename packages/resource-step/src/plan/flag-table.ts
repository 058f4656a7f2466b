import { BelayError, parseDuration } from '@belay/core';
import { actions, type Action } from '../step.ts';

/** What a step's `flags` ask for, in the API server's words where it has them. */
export interface Flags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly all?: boolean;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly ignoreNotFound?: boolean;
  readonly subresource?: string;
  readonly dryRun?: 'client' | 'server' | undefined;
  readonly fieldValidation?: 'Strict' | 'Warn' | 'Ignore';
  readonly fieldManager?: string;
  readonly serverSide?: boolean;
  readonly forceConflicts?: boolean;
  readonly force?: boolean;
  readonly wait?: boolean;
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  /** Seconds; negative for the object's own. */
  readonly gracePeriod?: number;
  /** Milliseconds; 0 for no limit. */
  readonly timeout?: number;
}

/** What one flag with its value means. A warning says why it changes nothing. */
export type FlagValue = Flags & { readonly warning?: string | undefined };

export interface FlagRule {
  readonly actions: readonly Action[];
  /** For a flag whose value may be left out: the values it takes, and the one it then has. */
  readonly choices?: { readonly words: readonly string[]; readonly implied: string };
  /** Throws a BelayError whose reason is shown after the flag's name. */
  readonly read: (value: string) => FlagValue;
}

const reads = ['get', 'delete'] as const;
const wholeWrites = ['create', 'apply', 'replace'] as const;
const writes = [...wholeWrites, 'patch'] as const;
const removals = ['delete', 'replace'] as const;

export const flagRules: ReadonlyMap<string, FlagRule> = new Map(
  Object.entries({
    '--kubeconfig': text(actions, (kubeconfig) => ({ kubeconfig })),
    '--context': text(actions, (context) => ({ context })),
    '--namespace': text(actions, (namespace) => ({ namespace: oneWord(namespace) })),
    '--all-namespaces': toggle(reads, (allNamespaces) => ({ allNamespaces })),
    '--all': toggle(['delete'], (all) => ({ all })),
    '--selector': text(reads, (labelSelector) => ({ labelSelector })),
    '--field-selector': text(reads, (fieldSelector) => ({ fieldSelector })),
    '--ignore-not-found': toggle(reads, (ignoreNotFound) => ({ ignoreNotFound })),
    '--subresource': text(['get', 'apply', 'replace', 'patch'], (subresource) => ({ subresource })),
    '--dry-run': choice([...writes, 'delete'], 'client', {
      client: { dryRun: 'client' },
      server: { dryRun: 'server' },
      none: { dryRun: undefined },
      true: { dryRun: 'client' },
      false: { dryRun: undefined },
    }),
    '--validate': choice(wholeWrites, 'strict', {
      strict: { fieldValidation: 'Strict' },
      warn: { fieldValidation: 'Warn' },
      ignore: { fieldValidation: 'Ignore' },
      true: { fieldValidation: 'Strict' },
      false: { fieldValidation: 'Ignore' },
    }),
    '--field-manager': text(writes, (fieldManager) => ({ fieldManager })),
    '--server-side': toggle(['apply'], (serverSide) => ({ serverSide })),
    '--force-conflicts': toggle(['apply'], (forceConflicts) => ({ forceConflicts })),
    '--force': toggle(removals, (force) => ({ force })),
    '--wait': toggle(['delete'], (wait) => ({ wait })),
    '--cascade': choice(removals, 'background', {
      background: { propagationPolicy: 'Background' },
      foreground: { propagationPolicy: 'Foreground' },
      orphan: { propagationPolicy: 'Orphan' },
      true: { propagationPolicy: 'Background' },
      false: { propagationPolicy: 'Orphan' },
    }),
    '--grace-period': text(removals, (value) => ({ gracePeriod: seconds(value) })),
    '--timeout': text(removals, (value) => ({ timeout: parseDuration(value) })),
    '--record': toggle(writes, (record) => ({
      warning: record ? 'no command is run, so there is none to record' : undefined,
    })),
    '--output': text(actions, () => ({ warning: 'a step prints nothing; use output parameters' })),
  }),
);

export const shortFlags: ReadonlyMap<string, string> = new Map([
  ['-n', '--namespace'],
  ['-A', '--all-namespaces'],
  ['-l', '--selector'],
  ['-o', '--output'],
]);

/** An empty value is refused: it comes from an empty parameter, and would select more than was meant. */
function text(valid: readonly Action[], read: (value: string) => FlagValue): FlagRule {
  return {
    actions: valid,
    read: (value) => {
      if (/[^\s,]/.test(value)) return read(value);
      throw new BelayError('InvalidFlag', 'the value is empty', {
        remedy: 'Check the parameter that fills it, or remove the flag.',
      });
    },
  };
}

function choice(valid: readonly Action[], implied: string, byChoice: Record<string, FlagValue>): FlagRule {
  const byWord = new Map(Object.entries(byChoice));
  const words = [...byWord.keys()];
  return {
    actions: valid,
    choices: { words, implied },
    read: (value) => {
      const parsed = byWord.get(booleanWord(value) ?? value);
      if (parsed !== undefined) return parsed;
      throw new BelayError('InvalidFlag', `'${value}' must be one of: ${words.join(', ')}`);
    },
  };
}

function toggle(valid: readonly Action[], read: (on: boolean) => FlagValue): FlagRule {
  return choice(valid, 'true', { true: read(true), false: read(false) });
}

/** kubectl takes all of Go's spellings. */
function booleanWord(value: string): string | undefined {
  if (/^(1|t|T|TRUE|True)$/.test(value)) return 'true';
  return /^(0|f|F|FALSE|False)$/.test(value) ? 'false' : undefined;
}

function seconds(value: string): number {
  if (/^-?\d{1,15}$/.test(value)) return Number(value);
  throw new BelayError('InvalidFlag', `'${value}' is not a whole number of seconds`);
}

export const oneWordAnItem = 'Write each word as an item of its own: flags are not split at spaces.';

function oneWord(value: string): string {
  if (!/\s/.test(value)) return value;
  throw new BelayError('InvalidFlag', `'${value}' holds a space`, { remedy: oneWordAnItem });
}
