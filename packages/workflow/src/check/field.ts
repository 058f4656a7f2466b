import {
  didYouMean,
  errorAt,
  isJsonObject,
  problemFrom,
  warningAt,
  type FieldPath,
  type Problem,
} from '@belay/core';
import { givenFields } from '../spec/unsupported-fields.ts';
import type { KnownVariables } from './known-variables.ts';
import { expressionProblems, hasTags, tagProblems } from './tags.ts';

/** One field of a workflow that is being checked: its path, the variables that it may use, and where its problems go. */
export class Field {
  readonly problems: Problem[];
  readonly path: FieldPath;
  readonly known: KnownVariables;

  constructor(problems: Problem[], path: FieldPath, known: KnownVariables) {
    this.problems = problems;
    this.path = path;
    this.known = known;
  }

  at(...keys: FieldPath): Field {
    return new Field(this.problems, [...this.path, ...keys], this.known);
  }

  /** The items of the list in this field, each with its own field. */
  items<T>(list: readonly T[] = []): [Field, T][] {
    return list.map((item, index) => [this.at(index), item]);
  }

  knowing(known: KnownVariables): Field {
    return new Field(this.problems, this.path, known);
  }

  error(message: string): void {
    this.problems.push(errorAt(this.path, message));
  }

  warning(message: string): void {
    this.problems.push(warningAt(this.path, message));
  }

  refuse(what: string): void {
    this.error(`${what} is not supported by Belay. Remove it, or run this workflow with Argo.`);
  }

  /** Refuses those of the object's fields that Belay knows but does not act on. Returns whether there are any. */
  refuseFields(object: object | undefined, refused: readonly string[]): boolean {
    const found = givenFields(object).filter((name) => refused.includes(name));
    for (const name of found) this.at(name).refuse(`'${name}'`);
    return found.length > 0;
  }

  /** A suggestion costs a pass over all known names, so a flood of errors gets them only at first. */
  suggest(typed: string, names: () => Iterable<string>): string {
    const suggestion = this.problems.length < 100 ? didYouMean(typed, names()) : undefined;
    return suggestion === undefined ? '' : `. ${suggestion}`;
  }

  /** Runs `read`, and reports what it throws. */
  attempt<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.problems.push(problemFrom(this.path, error));
      return undefined;
    }
  }

  /** Checks the tags of every text in the value. */
  checkTags(value: unknown): void {
    if (typeof value === 'string')
      for (const problem of tagProblems(value, this)) this.problems.push(problem);
    if (Array.isArray(value)) value.forEach((item, index) => this.at(index).checkTags(item));
    if (!isJsonObject(value)) return;
    const fillsKeys =
      /^(labels|annotations|nodeSelector)$/.test(String(this.path.at(-1))) && !this.path.includes('helm');
    for (const [key, item] of Object.entries(value)) {
      const field = this.at(key);
      if (fillsKeys) field.checkTags(key);
      else if (hasTags(key)) field.error('a tag is not filled in a key. Write the key out.');
      field.checkTags(item);
    }
  }

  /** Checks a text's tags or, if it has none, that `read` accepts it. */
  checkText(text: string | undefined, read: (text: string) => unknown): void {
    this.checkTags(text);
    if (text && !hasTags(text)) this.attempt(() => read(text));
  }

  /** An expression that holds tags can be parsed only once they are filled. */
  checkExpression(source: string): void {
    if (hasTags(source)) this.checkTags(source);
    else this.problems.push(...expressionProblems(source, this));
  }
}
