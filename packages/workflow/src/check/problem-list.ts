import { didYouMean, errorAt, problemFrom, warningAt, type FieldPath, type Problem } from '@belay/core';
import { givenFields } from '../spec/unsupported-fields.ts';

/** Collects the problems of one workflow, with the checks that many of its parts share. */
export class ProblemList {
  readonly all: Problem[] = [];

  error(path: FieldPath, message: string): void {
    this.all.push(errorAt(path, message));
  }

  warning(path: FieldPath, message: string): void {
    this.all.push(warningAt(path, message));
  }

  /** Suggestions cost a pass over all known names, so a flood of errors gets them only at first. */
  suggest(typed: string, known: () => Iterable<string>): string {
    const suggestion = this.all.length < 100 ? didYouMean(typed, known()) : undefined;
    return suggestion === undefined ? '' : `. ${suggestion}`;
  }

  /** Runs `read`, and reports what it throws. */
  attempt<T>(path: FieldPath, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.all.push(problemFrom(path, error));
      return undefined;
    }
  }

  refuse(path: FieldPath, what: string): void {
    this.error(path, `${what} is not supported by Belay. Remove it, or run this workflow with Argo.`);
  }

  /** Refuses the fields that Belay knows but does not act on. Returns whether there are any. */
  refuseFields(path: FieldPath, object: object | undefined, refused: readonly string[]): boolean {
    const found = givenFields(object).filter((name) => refused.includes(name));
    for (const name of found) this.refuse([...path, name], `'${name}'`);
    return found.length > 0;
  }

  /** Argo's rules for the names of templates, steps and tasks, or of parameters. */
  names(named: readonly (readonly [FieldPath, string])[], kind: keyof typeof nameRules): void {
    const { pattern, rule } = nameRules[kind];
    const seen = new Set<string>();
    for (const [path, name] of named) {
      if (name.includes('{{')) this.refuse([...path, 'name'], 'a name that holds a tag');
      else if (!pattern.test(name)) this.error([...path, 'name'], `'${name}' is not a valid name. ${rule}`);
      if (seen.has(name))
        this.error([...path, 'name'], `the name '${name}' is not unique. Rename one of them.`);
      seen.add(name);
    }
  }
}

const nameRules = {
  node: {
    pattern: /^[a-zA-Z0-9][-a-zA-Z0-9]{0,127}$/,
    rule: "Use at most 128 letters, digits and '-', starting with a letter or digit.",
  },
  parameter: { pattern: /^[-\w]+$/, rule: "Use letters, digits, '-' and '_'." },
};

/** Each item with its path. */
export function indexed<T>(path: FieldPath, items: readonly T[] | undefined): [FieldPath, T][] {
  return (items ?? []).map((item, index) => [[...path, index], item]);
}
