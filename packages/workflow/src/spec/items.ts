// The items of a loop, as tags and node names show them.
import { byCodePoint, htmlEscaped, htmlUnescaped, jsonChildren, textAt, tryParseJson } from '@belay/core';
import { variablesFrom, type Variables } from '@belay/expressions';

/** Compact JSON. It stays text, so that it keeps the order of its keys and the spelling of its numbers. */
export type Item = string;

/** A string is bare. */
function textOf(item: Item): string {
  return item.startsWith('"') ? (textAt(tryParseJson(item)) ?? '') : htmlUnescaped(item);
}

/** Sorted by key. Of two with one key, the later counts. */
function membersOf(item: Item): [key: string, value: Item][] {
  const parts = item.startsWith('{') ? jsonChildren(item) : [];
  const pairs = parts.flatMap((key, index) =>
    index % 2 === 0 ? [[textOf(key), parts[index + 1] ?? ''] as const] : [],
  );
  return [...new Map(pairs)].toSorted(([a], [b]) => byCodePoint(a, b));
}

/** `(2:value)`, which follows the step's name. */
export function itemSuffix(item: Item, index: number): string {
  const label = item.startsWith('{')
    ? membersOf(item)
        .map(([key, value]) => `${key}:${textOf(value)}`)
        .toSorted(byCodePoint)
        .join(',')
    : item.startsWith('[')
      ? `[${jsonChildren(item).map(textOf).join(' ')}]`
      : textOf(item);
  return `(${index}:${label.replace(/[()]/g, '')})`;
}

/** `item.`, with no key, says that the item is a map. As in Argo, `{{item}}` has only its outermost keys sorted. */
export function itemVariables(item: Item): Variables {
  if (!item.startsWith('{'))
    return variablesFrom([['item', item.startsWith('[') ? htmlEscaped(item) : textOf(item)]]);
  const members = membersOf(item);
  const whole = `{${members.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(',')}}`;
  const variables = variablesFrom([
    ['item', htmlEscaped(whole)],
    ...members.map(([key, value]) => [`item.${key}`, textOf(value)] as const),
  ]);
  return Object.assign((name: string) => (name === 'item.' ? '' : variables(name)), {
    names: variables.names,
  });
}
