import { byCodePoint, entriesOf, isJsonObject, valueAt, type Json } from '@belay/core';
import type { Budget } from './budget.ts';
import type { Filter, Slice, Step, Steps } from './syntax.ts';
import { compare, MismatchError, typed, typeName } from './values.ts';

/** Typed values. Undefined is the null item of a range. */
type Values = readonly (Json | undefined)[];

/** What the steps find, starting from `values`. Throws MismatchError or LimitError. */
export function select(steps: Steps, values: Values, budget: Budget): Values {
  return steps.reduce((current, step) => {
    budget.visit(current.length + 1);
    return advance(step, current, budget);
  }, values);
}

function advance(step: Step, values: Values, budget: Budget): Values {
  switch (step.kind) {
    case 'text':
      return [step.text];
    case 'constant':
      return values.map(() => step.value);
    case 'field':
      return values.flatMap((value) => {
        const field = valueAt(value, step.name);
        return field === undefined ? [] : [typed(field)];
      });
    case 'children':
      return values.flatMap((value) => childrenOf(value, budget));
    case 'descend':
      return descend(values, budget);
    case 'union':
      return step.branches.flatMap((branch) => select(branch, values, budget));
    case 'slice':
      return slice(step, values, budget);
    case 'filter':
      return values.flatMap((value) =>
        itemsOf(value, 'filtered')
          .map(typed)
          .filter((item) => passes(step, item, budget)),
      );
  }
}

/** The children of a string are its bytes. kubectl has no order for a map; ours is by key. */
function childrenOf(value: Json | undefined, budget: Budget): Json[] {
  let children: Json[] = [];
  if (typeof value === 'string') children = [...Buffer.from(value)];
  else if (Array.isArray(value)) children = value;
  else if (isJsonObject(value)) {
    children = entriesOf(value)
      .toSorted(([a], [b]) => byCodePoint(a, b))
      .map(([, child]) => child);
  }
  budget.visit(children.length);
  return children.map(typed);
}

/** Everything at or below the values that has children, parents first. */
function descend(values: Values, budget: Budget): Values {
  const found: Json[] = [];
  const stack = values.toReversed();
  while (stack.length > 0) {
    const value = stack.pop() ?? null;
    const children = typeof value === 'string' ? [] : childrenOf(value, budget);
    if (children.length > 0 || (typeof value === 'string' && value !== '')) found.push(value);
    for (const child of children.toReversed()) stack.push(child);
  }
  return found;
}

function slice(step: Slice, values: Values, budget: Budget): Values {
  const found: Json[] = [];
  for (const value of values) {
    if (value === null) continue;
    const items = itemsOf(value, 'indexed');
    const [from, to] = boundsOf(step, items.length);
    // kubectl stops at the first empty slice, and drops the lists after it.
    if (from === to) break;
    if (step.stride <= 0) throw new MismatchError('the step of a slice must be above 0');
    budget.visit(to - from);
    for (let index = from; index < to; index += step.stride) found.push(typed(items[index] ?? null));
  }
  return found;
}

function boundsOf({ start, end }: Slice, length: number): [number, number] {
  const absolute = (index: number): number => (index < 0 ? index + length : index);
  const from = absolute(start);
  const to = end === 'next' ? from + 1 : end === 'last' ? length : absolute(end);
  if (from === to) return [from, to];
  const outside = [from, to === 0 ? from : to - 1].find((index) => index < 0 || index >= length);
  if (outside !== undefined)
    throw new MismatchError(`array index out of bounds: index ${outside}, length ${length}`);
  if (from > to) throw new MismatchError(`the slice starts at ${from}, after its end at ${to}`);
  return [from, to];
}

function itemsOf(value: Json | undefined, treatment: 'indexed' | 'filtered'): Json[] {
  if (Array.isArray(value)) return value;
  throw new MismatchError(`${typeName(value)} is not a list and cannot be ${treatment}`);
}

function passes({ left, comparison }: Filter, item: Json, budget: Budget): boolean {
  budget.visit(1);
  if (comparison === undefined) return isPresent(left, item, budget);
  const lefts = operand(left, item, budget);
  const rights = lefts.length === 0 ? [] : operand(comparison.right, item, budget);
  return rights.length > 0 && compare(lefts[0], comparison.operator, rights[0]);
}

function operand(steps: Steps, item: Json, budget: Budget): Values {
  const values = select(steps, [item], budget);
  if (values.length > 1) throw new MismatchError('a filter can only compare one value at a time');
  if (typeof values[0] === 'string') budget.visit(values[0].length >> 6);
  return values;
}

/** For kubectl, a path that breaks on the way counts as present. */
function isPresent(steps: Steps, item: Json, budget: Budget): boolean {
  try {
    return select(steps, [item], budget).length > 0;
  } catch (thrown) {
    if (!(thrown instanceof MismatchError)) throw thrown;
    // An exception costs as much as many visits.
    budget.visit(50);
    return true;
  }
}
