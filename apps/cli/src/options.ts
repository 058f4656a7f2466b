import { InvalidArgumentError, Option, type Command } from 'commander';

/** What every command takes. */
export interface CommonOptions {
  readonly kubeconfig?: string | undefined;
  /** Undefined if several are given. */
  readonly context?: string | undefined;
  /** Only if several different ones are given, to a command that takes several. */
  readonly contexts?: readonly string[] | undefined;
  readonly namespace?: string | undefined;
  readonly output?: 'json' | 'text' | Format | undefined;
  /** Only where a command has `--no-color`. */
  readonly color?: boolean | undefined;
}

/** The formats of Argo's CLI, which some commands have besides JSON. */
export type Format = 'yaml' | 'name' | 'wide' | 'short';

const takingSeveralContexts = new WeakSet<Command>();

/** Lets a command have a repeated `--context`, which any other refuses. Call it before `define`. */
export function withSeveralContexts(command: Command): Command {
  takingSeveralContexts.add(command);
  return command;
}

export function takesSeveralContexts(command: Command): boolean {
  return takingSeveralContexts.has(command);
}

/** `--output` also takes Helm's format names where the command stands in for Helm. */
export function withCommonOptions(command: Command, formats: readonly Format[] = []): Command {
  const helmFormats = command.name() === 'upgrade' ? { table: 'text', yaml: 'json' } : {};
  return command
    .optionsGroup('Common options:')
    .option(
      '--kubeconfig <file>',
      'the kubeconfig to use, instead of $KUBECONFIG or ~/.kube/config',
      nonEmpty,
    )
    .option(
      '--context <name>',
      `the kubeconfig context to use${takesSeveralContexts(command) ? '; may be repeated' : ''}`,
      (name: string, earlier: string[] | undefined) => [...(earlier ?? []), nonEmpty(name)],
    )
    .option('-n, --namespace <name>', "the namespace, instead of the context's", nonEmpty)
    .addOption(
      new Option('-o, --output <format>', 'json prints one JSON document on standard output')
        .choices(['json', ...formats])
        .argParser((value) => readFormat(afterShortFlag(value), formats, helmFormats)),
    )
    .helpOption('-h, --help', 'show this help');
}

export function strictOption(): Option {
  return new Option('--strict <boolean>', 'whether a field unknown to Argo is an error, or only a warning')
    .default(true)
    .argParser((text) => {
      if (text === 'true' || text === 'false') return text === 'true';
      throw new InvalidArgumentError('Write --strict=true or --strict=false.');
    });
}

export function withParameterOptions(command: Command): Command {
  return command
    .option('-p, --parameter <name=value>', 'set a workflow parameter; may be repeated', collect)
    .option('-f, --parameter-file <file>', 'set those in this map of YAML or JSON', nonEmpty);
}

export function integer(text: string): number {
  if (/^-?\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

export function time(text: string): string {
  if (/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)$/.test(text) && Date.parse(text)) return text;
  throw new InvalidArgumentError('Write a time such as 2026-01-31T09:00:00Z.');
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, afterShortFlag(value)];
}

export function origins(text: string, earlier: readonly string[] = []): string[] {
  if (/^https?:\/\/[^/]+\/?$/.test(text) && URL.canParse(text)) return [...earlier, text];
  throw new InvalidArgumentError('Write a scheme and a host, such as https://minio.example:9000.');
}

export function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError('It must be a port.');
}

/** An unset shell variable must not quietly select the default cluster or namespace. */
export function nonEmpty(given: string): string {
  const value = afterShortFlag(given);
  if (value === '') throw new InvalidArgumentError('It is empty: give a value, or leave the option out.');
  return value;
}

/** For an option whose repetition may be taken to add up, where the last would silently win. */
export function single(given: string, earlier: string | undefined): string {
  const value = nonEmpty(given);
  if (earlier === undefined || earlier === value) return value;
  throw new InvalidArgumentError(`It is given as '${earlier}' too. Give it once.`);
}

function readFormat(
  value: string,
  formats: readonly Format[],
  synonyms: Readonly<Record<string, string | undefined>>,
): string {
  const format = ['json', ...formats].includes(value) ? value : new Map(Object.entries(synonyms)).get(value);
  if (format !== undefined) return format;
  throw new InvalidArgumentError(
    formats.length > 0 ? `The formats are json, ${formats.join(', ')}.` : 'The only format is json.',
  );
}

/** kubectl and Helm take `-n=name`, which reaches us as `=name`. */
function afterShortFlag(value: string): string {
  return value.replace(/^=/, '');
}
