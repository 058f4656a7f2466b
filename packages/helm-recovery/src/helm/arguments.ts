import { parseArgs } from 'node:util';
import { BelayError, didYouMean, parseDuration } from '@belay/core';
import type { ClusterOptions } from '../cluster/helm-cluster.ts';
import { flagRules, type FlagRule, type FlagUse } from './flags.ts';

export interface Flag {
  readonly name: string;
  /** `true` or `false` for a switch, unless it was given one of its own words. */
  readonly value: string;
}

/** The words that a switch takes besides true and false. */
const switchWords: Readonly<Record<string, readonly string[]>> = {
  wait: ['watcher', 'legacy', 'hookOnly'],
  'dry-run': ['client', 'server', 'none'],
};

const parserOptions = Object.fromEntries(
  [...flagRules].map(([name, { takes, short }]) => [
    name,
    { type: takes === 'switch' ? ('boolean' as const) : ('string' as const), ...(short && { short }) },
  ]),
);

/** Flags as Helm would read them, in order. */
export class HelmFlags {
  readonly all: readonly Flag[];

  constructor(all: readonly Flag[]) {
    this.all = all;
  }

  /** The last one wins, as in Helm. */
  value(name: string): string | undefined {
    return this.all.findLast((flag) => flag.name === name)?.value;
  }

  isOn(name: string): boolean {
    return !['false', 'none', 'hookOnly'].includes(this.value(name) ?? 'false');
  }

  get rollsBackOnFailure(): boolean {
    return this.isOn('atomic') || this.isOn('rollback-on-failure');
  }

  get waits(): boolean {
    return this.isOn('wait') || this.rollsBackOnFailure;
  }

  /** Milliseconds for each hook and each wait. */
  get timeout(): number {
    return parseDuration(this.value('timeout') ?? '5m');
  }

  for(...uses: readonly FlagUse[]): Flag[] {
    return this.all.filter(({ name }) => uses.some((use) => use === flagRules.get(name)?.use));
  }
}

export function formatFlag({ name, value }: Flag): string {
  return `--${name}=${value}`;
}

/** Splits a command line of `helm upgrade`. No error quotes a value, which may be secret. */
function parseArguments(args: readonly string[]): { operands: string[]; flags: HelmFlags } {
  const { tokens } = parseArgs({ args: [...args], options: parserOptions, strict: false, tokens: true });
  const operands: string[] = [];
  const flags: Flag[] = [];
  for (const token of tokens) {
    if (token.kind === 'positional') operands.push(token.value);
    if (token.kind !== 'option') continue;
    const rule =
      token.rawName === `--${token.name}` || token.name.length > 1 ? flagRules.get(token.name) : undefined;
    if (rule === undefined) {
      const known = [...flagRules.keys()].map((name) => `--${name}`);
      throw usage(
        `unknown flag ${token.rawName}`,
        didYouMean(token.rawName, known) ?? 'Add --help to see the usage.',
      );
    }
    const written =
      token.inlineValue && !token.rawName.startsWith('--') ? token.value.replace(/^=/, '') : token.value;
    flags.push({ name: token.name, value: readValue(token.name, rule, written) });
  }
  return { operands, flags: new HelmFlags(flags) };
}

function readValue(name: string, { takes }: FlagRule, written: string | undefined): string {
  const wrong = (remedy: string): BelayError => usage(`--${name} has no valid value`, remedy);
  if (takes === 'switch') {
    if (written === undefined || /^(1|t|T|true|True|TRUE)$/.test(written)) return 'true';
    if (/^(0|f|F|false|False|FALSE)$/.test(written)) return 'false';
    const words = switchWords[name] ?? [];
    if (words.includes(written)) return written;
    throw wrong(`Give it none, or one of: ${['true', 'false', ...words].join(', ')}.`);
  }
  if (written === undefined) throw wrong('Give it one.');
  if (name === 'timeout') parseDuration(written);
  if ((name === 'history-max' || name === 'burst-limit') && !/^\d+$/.test(written))
    throw wrong('Give it a whole number.');
  if (name === 'qps' && Number.isNaN(Number(written))) throw wrong('Give it a number.');
  if (name === 'server-side' && !/^(true|false|auto)$/.test(written))
    throw wrong('Write true, false or auto.');
  return written;
}

/** A command line of `helm upgrade`, sorted into what `HelmCluster.open` takes and what `prepareUpgrade` does. */
export interface HelmCommandLine {
  readonly operands: readonly string[];
  readonly cluster: ClusterOptions;
  readonly helmArgs: readonly string[];
  readonly dryRun: boolean;
}

export function readHelmCommandLine(args: readonly string[]): HelmCommandLine {
  const { operands, flags } = parseArguments(args);
  const groups = flags.all.filter(({ name }) => name === 'kube-as-group').map(({ value }) => value);
  const insecure = flags.value('kube-insecure-skip-tls-verify');
  const cluster = {
    kubeconfig: flags.value('kubeconfig'),
    context: flags.value('kube-context'),
    namespace: flags.value('namespace'),
    server: flags.value('kube-apiserver'),
    token: flags.value('kube-token'),
    asUser: flags.value('kube-as-user'),
    asGroups: groups.length > 0 ? groups : undefined,
    caFile: flags.value('kube-ca-file'),
    serverName: flags.value('kube-tls-server-name'),
    insecure: insecure === undefined ? undefined : insecure === 'true',
  };
  const rest = flags.all.filter(({ name }) => flagRules.get(name)?.use !== 'cluster' && name !== 'dry-run');
  return { operands, cluster, helmArgs: rest.map(formatFlag), dryRun: flags.isOn('dry-run') };
}

/** The flags of one upgrade. Those that would aim Helm at another cluster than Belay's, or change nothing, are refused. */
export function readHelmArgs(args: readonly string[]): HelmFlags {
  const { operands, flags } = parseArguments(args);
  if (operands.length > 0)
    throw usage(
      "one of Helm's arguments is neither a flag nor a flag's value",
      'Write each flag as --name=value.',
    );
  const misplaced =
    flags.for('cluster')[0] ?? flags.all.find(({ name }) => name === 'dry-run' || name === 'output');
  if (misplaced !== undefined) {
    const remedy = misplaced.name === 'namespace' ? "Use the field 'namespace'." : 'Give it to belay itself.';
    throw usage(`--${misplaced.name} cannot be set for one release`, remedy);
  }
  if (flags.value('install') === 'false') {
    const reason = '--install=false is not supported: a missing release is always installed';
    throw usage(reason, 'Check for it first with belay releases.');
  }
  return flags;
}

/** Of the flags of `helm upgrade`, those that `helm rollback` has besides the ones that say how to apply. */
const otherRollbackFlags = /^(cleanup-on-fail|colou?r|debug|force|force-replace|history-max|wait)$/;

/** The flags of one rollback, which takes its chart and values from a record. */
export function readRollbackArgs(args: readonly string[]): HelmFlags {
  const flags = readHelmArgs(args);
  const taken = flags.for('apply', 'every');
  const other = flags.all.find((flag) => !taken.includes(flag) && !otherRollbackFlags.test(flag.name));
  if (other === undefined) return flags;
  throw usage(`--${other.name} has no meaning in a rollback`, 'Leave it out, or use belay upgrade.');
}

/** Writes `--flag value` as `--flag=value`, so that another parser which sees the line first leaves the value alone. */
export function attachValues(args: readonly string[]): string[] {
  const rest = args.toReversed();
  const attached: string[] = [];
  for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
    if (word === '--') return [...attached, word, ...rest.toReversed()];
    const takes = word.startsWith('--') ? flagRules.get(word.slice(2))?.takes : undefined;
    attached.push(
      takes !== undefined && takes !== 'switch' && rest.length > 0 ? `${word}=${rest.pop()}` : word,
    );
  }
  return attached;
}

function usage(reason: string, remedy: string): BelayError {
  return new BelayError('Usage', reason, { remedy });
}
