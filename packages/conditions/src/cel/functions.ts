// One huge allocation can get past a worker's heap limit and abort the whole process, and doubling a string
// twenty times is enough for that. So every function that builds something is metered.
import { celEnv, celFunc, celMethod, isCelError, isCelList } from '@bufbuild/cel';
import type { CelEnv, CelFunc, CelValue } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { limits } from '../limits.ts';

const bytesPerItem = 8;
let bytesLeft = limits.builtBytes;

export function resetByteBudget(): void {
  bytesLeft = limits.builtBytes;
}

function checkBudget(bytes: number): void {
  if (bytes <= bytesLeft) return;
  throw new Error(`it builds more than the limit of ${limits.builtBytes / 2 ** 20} MiB of values`);
}

function sizeOf(value: CelValue | undefined): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return value.length;
  return isCelList(value) ? value.size * bytesPerItem : 0;
}

/** For the functions whose result can dwarf their arguments: about how large it will be. */
function estimateSize(name: string, target: CelValue | undefined, [first]: CelValue[]): number {
  if (name === 'split' && first === '') return sizeOf(target) * bytesPerItem;
  const items = name === 'join' ? target : name === 'format' ? first : undefined;
  if (!isCelList(items)) return 0;
  const separator = name === 'join' ? sizeOf(first) : 0;
  return [...items].reduce<number>((sum, item) => sum + sizeOf(item) + separator, 0);
}

function metered(func: CelFunc): CelFunc {
  const call = (target: CelValue | undefined, args: CelValue[]): CelValue => {
    checkBudget(estimateSize(func.name, target, args));
    const result = func.call(0, target, args) ?? null;
    // The function's name distinguishes a bad index into a string from an item that a list does not have yet.
    if (isCelError(result)) throw new Error(`${func.name}: ${result.message}`);
    checkBudget(sizeOf(result));
    // Adding lists copies nothing, and `map` does it once for every item.
    if (!(func.name === '_+_' && isCelList(result))) bytesLeft -= sizeOf(result);
    return result;
  };
  if (func.target === undefined) {
    return celFunc(func.name, func.arguments, func.result, (...args: CelValue[]) => call(undefined, args));
  }
  return celMethod(func.name, func.target, func.arguments, func.result, function (...args: CelValue[]) {
    return call(this, args);
  });
}

const builders = [...celEnv().funcs].filter(({ result }) =>
  ['string', 'bytes', 'list'].includes(result.name),
);

/** CEL's standard functions and the strings extension. */
export const env: CelEnv = celEnv({ funcs: [...strings, ...builders].map(metered) });
