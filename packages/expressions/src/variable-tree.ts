import { LazyMap, type Input } from './expr/values.ts';

interface FlatVariables {
  value(name: string): string | undefined;
  names(): string[];
}

const alwaysMaps =
  /^(workflow(\.(parameters|labels|annotations|creationTimestamp|outputs(\.(parameters|artifacts))?))?|(inputs|outputs)(\.(parameters|artifacts))?|steps|tasks)$/;
const stepOrTask = /^((?:steps|tasks)\.[^.]+)(\.outputs(\.(parameters|artifacts))?)?$/;
/** A name that matches is a map if it has the given field. */
const mapsByField: readonly (readonly [RegExp, string])[] = [
  [/^(pod|node)$/, 'name'],
  [/^lastRetry$/, 'status'],
  [/^((inputs|outputs)\.artifacts|outputs\.parameters)\.[^.]+$/, 'path'],
];

/** Variables such as `steps.a.status` as the nested maps that an expression sees. Nothing is read before it is used. */
export function treeOf(flat: FlatVariables, prefix = ''): LazyMap {
  const get = (key: string): Input | undefined => {
    const name = prefix + key;
    return isMap(flat, name) ? treeOf(flat, `${name}.`) : flat.value(name);
  };
  const keys = (): string[] => {
    const rests = flat.names().flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
    // A label's key, or an item's, may have dots of its own.
    const isLast = /^(workflow\.(labels|annotations)|item)\.$/.test(prefix);
    const all = new Set(isLast ? rests : rests.map((rest) => rest.replace(/\..*/s, '')));
    return [...all].filter(
      (key) => !(key === 'json' && prefix.startsWith('workflow.')) && get(key) !== undefined,
    );
  };
  return new LazyMap(get, keys);
}

function isMap(flat: FlatVariables, name: string): boolean {
  if (alwaysMaps.test(name)) return true;
  const member = stepOrTask.exec(name)?.[1];
  if (member !== undefined) return flat.value(`${member}.status`) !== undefined;
  if (name === 'item') return flat.value('item.') !== undefined;
  return mapsByField.some(
    ([pattern, field]) => pattern.test(name) && flat.value(`${name}.${field}`) !== undefined,
  );
}
