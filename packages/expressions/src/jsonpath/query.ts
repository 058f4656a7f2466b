import type { Budget } from '../budget.ts';
import { excerpt, failure } from '../errors.ts';
import { Dict, isEmpty, isNumber, type Value } from '../expr/values.ts';
import { childrenOf, evaluateScript } from './script.ts';
import { parsePath, type Key, type Script, type Step } from './syntax.ts';

/** Each step that selects several values gives a list, so two of them give a list of lists. */
export function query(root: Value, path: string, budget: Budget): Value {
  const search = new Search(root, budget);
  const found = search.follow(root, parsePath(path, budget).steps);
  if (found !== undefined) return found;
  throw failure(`the JSON has nothing at ${excerpt(search.lastStep)} of ${excerpt(path)}`);
}

class Search {
  lastStep = '';
  readonly #root: Value;
  readonly #budget: Budget;

  constructor(root: Value, budget: Budget) {
    this.#root = root;
    this.#budget = budget;
  }

  /** Undefined if there is nothing at a step. */
  follow(value: Value | undefined, steps: readonly Step[], at = 0): Value | undefined {
    const step = steps[at];
    if (value === undefined || step === undefined) return value;
    this.#budget.spend(1);
    const rest = (child: Value | undefined): Value | undefined => this.follow(child, steps, at + 1);
    if (step.kind === 'descendants' && at === steps.length - 1) return this.#descendants(value);
    if (step.kind === 'descendants') return this.#descendants(value).flatMap((each) => rest(each) ?? []);
    const selected = this.#select(value, step);
    this.lastStep = step.text;
    if (step.kind === 'child' || step.kind === 'length' || !Array.isArray(selected)) return rest(selected);
    this.#budget.spend(selected.length);
    // An index picks from what a filter, a range or a union selected, but from each item of a wildcard.
    const next = steps[at + 1];
    const isIndexed = next?.kind === 'child' && typeof next.key === 'number' && step.kind !== 'all';
    if (next === undefined || isIndexed) return rest(selected);
    return selected.map((each) => rest(each) ?? null).filter((each) => each !== null);
  }

  #select(value: Value, step: Step): Value | undefined {
    const budget = this.#budget;
    switch (step.kind) {
      case 'child':
        return childAt(value, this.#keyOf(step.key, value));
      case 'length': {
        if (typeof value === 'string') budget.spendOnText(value.length);
        const own = childAt(value, 'length');
        const length =
          typeof value === 'string' ? Buffer.byteLength(value) : childrenOf(value, budget)?.length;
        return own !== undefined || length === undefined ? own : BigInt(length);
      }
      case 'union': {
        budget.spend(step.keys.length);
        const keys = step.keys.map((key) => this.#keyOf(key, value));
        const fits = keys.every((key) =>
          typeof key === 'string' ? value instanceof Dict : key !== undefined && Array.isArray(value),
        );
        return fits
          ? keys.map((key) => childAt(value, key)).filter((child) => child !== undefined)
          : undefined;
      }
      case 'range':
        return this.#range(value, step.bounds);
      case 'filter':
        return childrenOf(value, budget)?.filter(
          (item) => !isEmpty(this.#evaluate(step.condition, item) ?? null, budget),
        );
      default:
        return childrenOf(value, budget);
    }
  }

  /** A negative stride takes the same part of the list, from its end. */
  #range(list: Value, bounds: readonly (Key | undefined)[]): Value[] | undefined {
    if (!Array.isArray(list)) return undefined;
    const [start, end, stride] = [0, list.length, 1].map((usual, index) =>
      this.#keyOf(bounds[index] ?? usual, list),
    );
    if (typeof start !== 'number' || typeof end !== 'number' || typeof stride !== 'number' || stride === 0)
      return undefined;
    const part = list.slice(start, end);
    this.#budget.spend(part.length);
    return (stride < 0 ? part.toReversed() : part).filter((_, index) => index % stride === 0);
  }

  #keyOf(key: Key, current: Value): string | number | undefined {
    if (typeof key !== 'object') return key;
    const value = this.#evaluate(key, current) ?? null;
    if (isNumber(value) && Number.isInteger(Number(value))) return Number(value);
    return typeof value === 'string' ? value : undefined;
  }

  #evaluate(script: Script, current: Value): Value | undefined {
    return evaluateScript(
      script,
      ({ isRelative, steps }) => this.follow(isRelative ? current : this.#root, steps),
      this.#budget,
    );
  }

  #descendants(value: Value, found: Value[] = []): Value[] {
    this.#budget.spend(1);
    if (value !== null) found.push(value);
    for (const child of childrenOf(value, this.#budget) ?? []) this.#descendants(child, found);
    return found;
  }
}

function childAt(value: Value, key: string | number | undefined): Value | undefined {
  if (typeof key === 'string') return value instanceof Dict ? value.get(key) : undefined;
  return Array.isArray(value) && key !== undefined ? value.at(key) : undefined;
}
