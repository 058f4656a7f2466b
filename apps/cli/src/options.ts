import { InvalidArgumentError, Option, type Command } from 'commander';

/** What every command takes. */
export interface CommonOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly namespace?: string | undefined;
  readonly output?: 'json' | 'text' | undefined;
}

/** `--output` also takes Helm's format names where the command stands in for Helm. */
export function withCommonOptions(command: Command): Command {
  const helmFormats = command.name() === 'upgrade' ? { table: 'text', yaml: 'json' } : {};
  return command
    .optionsGroup('Common options:')
    .option(
      '--kubeconfig <file>',
      'the kubeconfig to use, instead of $KUBECONFIG or ~/.kube/config',
      nonEmpty,
    )
    .option('--context <name>', 'the kubeconfig context to use', nonEmpty)
    .option('-n, --namespace <name>', "the namespace, instead of the context's", (value) =>
      nonEmpty(afterShortFlag(value)),
    )
    .option('-o, --output <format>', 'json: print one JSON document on standard output', (value) =>
      readFormat(value, helmFormats),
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

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, afterShortFlag(value)];
}

export function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError('It must be a port.');
}

/** An unset shell variable must not quietly select the default cluster or namespace. */
function nonEmpty(value: string): string {
  if (value === '') throw new InvalidArgumentError('It is empty: give a value, or leave the option out.');
  return value;
}

function readFormat(value: string, synonyms: Readonly<Record<string, string | undefined>>): string {
  const format = new Map(Object.entries({ ...synonyms, json: 'json' })).get(afterShortFlag(value));
  if (format !== undefined) return format;
  throw new InvalidArgumentError('The only format is json.');
}

/** kubectl and Helm take `-n=name`, which reaches us as `=name`. */
function afterShortFlag(value: string): string {
  return value.replace(/^=/, '');
}
