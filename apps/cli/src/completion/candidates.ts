import type { Command, Option } from 'commander';

export interface Candidate {
  readonly word: string;
  readonly description?: string | undefined;
}

/** What only the cluster can list. */
export type NameKind = 'namespace' | 'workflow' | 'source';

/** Gets the values of the options so far, by the names that Commander gives them. */
export type NameLister = (kind: NameKind, options: ReadonlyMap<string, string>) => Promise<readonly string[]>;

const kindByOption = new Map<string, NameKind>([
  ['namespace', 'namespace'],
  ['from', 'source'],
]);

/** What the last of `words` may become. It reads the commands' own definitions, so it cannot fall behind them. */
export async function candidatesFor(
  program: Command,
  words: readonly string[],
  listNames: NameLister,
): Promise<Candidate[]> {
  const last = words.at(-1) ?? '';
  const { command, values, operands, awaited } = readWords(program, words.slice(0, -1));
  const valuesOf = async (option: Option | undefined, prefix = ''): Promise<Candidate[]> => {
    const kind = kindByOption.get(option?.attributeName() ?? '');
    const choices = kind ? await listNames(kind, values) : (option?.argChoices ?? []);
    return choices.map((choice) => ({ word: prefix + choice }));
  };
  const all = async (): Promise<Candidate[]> => {
    if (awaited) return valuesOf(awaited);
    const flag = /^--[^=]+(?==)/.exec(last)?.[0];
    if (flag) return valuesOf(optionOf(command, flag), `${flag}=`);
    if (last.startsWith('-'))
      return command
        .createHelp()
        .visibleOptions(command)
        .flatMap(({ short, long, description }) => {
          // An option with two long flags is offered by its first.
          const word = short?.startsWith('--') ? short : long;
          return word ? { word, description } : [];
        });
    if (command.commands.length > 0)
      return command.commands.map((each) => ({
        word: each.name(),
        description: each.summary() || each.description(),
      }));
    const { registeredArguments: expected } = command;
    const argument = expected[operands.length] ?? expected.find(({ variadic }) => variadic);
    const choices =
      argument?.name() === 'workflow' ? await listNames('workflow', values) : (argument?.argChoices ?? []);
    return choices.flatMap((word) => (operands.includes(word) ? [] : { word }));
  };
  return (await all()).filter(({ word }) => word.startsWith(last));
}

interface Line {
  command: Command;
  readonly values: Map<string, string>;
  readonly operands: string[];
  /** The option that the next word is the value of. */
  awaited: Option | undefined;
}

function readWords(program: Command, words: readonly string[]): Line {
  const line: Line = { command: program, values: new Map(), operands: [], awaited: undefined };
  for (const word of words) {
    const [, flag, attached] = /^(--[^=]+|-[^-])(?:=?(.+))?$/s.exec(word) ?? [];
    if (line.awaited) {
      line.values.set(line.awaited.attributeName(), word);
      line.awaited = undefined;
    } else if (flag !== undefined) {
      const option = optionOf(line.command, flag);
      if (option?.required && attached !== undefined) line.values.set(option.attributeName(), attached);
      else if (option?.required) line.awaited = option;
    } else {
      const inner = line.command.commands.find((each) => each.name() === word);
      if (inner) line.command = inner;
      else line.operands.push(word);
    }
  }
  return line;
}

function optionOf(command: Command, flag: string): Option | undefined {
  return command.options.find(({ short, long }) => flag === short || flag === long);
}
