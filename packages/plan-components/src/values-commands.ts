import { BelayError, isJsonObject, parseYaml } from '@belay/core';
import type { GivenValues } from '@belay/helm-recovery';
import { runCommand } from './command.ts';

/** Runs the commands that print a plan's values. Each runs once, and one at a time, since it may ask for a passphrase. */
export class ValuesCommands {
  readonly #folder: string;
  readonly #started = new Map<string, Promise<GivenValues>>();
  #last: Promise<unknown> = Promise.resolve();

  constructor(folder: string) {
    this.#folder = folder;
  }

  valuesOf(command: readonly string[], timeout: number): Promise<GivenValues> {
    const key = JSON.stringify(command);
    const values = this.#started.get(key) ?? this.#last.then(() => this.#run(command, timeout));
    this.#started.set(key, values);
    this.#last = Promise.allSettled([this.#last, values]);
    return values;
  }

  async #run(command: readonly string[], timeout: number): Promise<GivenValues> {
    // Its arguments may hold a token.
    const name = `the command ${command[0]}`;
    const invalid = (reason: string, remedy: string): BelayError =>
      new BelayError('InvalidValues', reason, { object: name, remedy });
    const result = await runCommand(command, { cwd: this.#folder, timeout });
    if ('failure' in result)
      throw invalid(
        result.failure,
        "Run it in the plan's folder, and fix it. No shell reads it: each word is one item of the list.",
      );
    const cause = whyNotValues(result.output);
    if (cause) throw invalid(cause, 'Make it print a map in YAML or JSON. If no values are meant, print {}.');
    return { name: `the output of ${command[0]}`, text: result.output, isSecret: true };
  }
}

/** Never quotes the text. */
function whyNotValues(text: string): string | undefined {
  try {
    const documents = parseYaml(text);
    if (documents.length === 0) return 'it printed no values';
    return documents.every(({ value }) => isJsonObject(value))
      ? undefined
      : 'it printed something else than a map';
  } catch (error) {
    return `line ${BelayError.from(error).position?.line ?? 1} of its output is not YAML`;
  }
}
