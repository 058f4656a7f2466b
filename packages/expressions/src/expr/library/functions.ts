import type { Builtin, Library } from '../call.ts';
import { collections } from './collections.ts';
import { conversions } from './conversions.ts';
import { dateMethods, dates, sprigDates } from './dates.ts';
import { numbers, sprigNumbers } from './numbers.ts';
import { predicates } from './predicates.ts';
import { sprigCollections } from './sprig-collections.ts';
import { sprigEncodings } from './sprig-encodings.ts';
import { sprigPatterns } from './sprig-patterns.ts';
import { sprigStrings } from './sprig-strings.ts';
import { strings } from './strings.ts';

function under(prefix: string, libraries: readonly Library[]): [string, Builtin][] {
  return libraries.flatMap((library) =>
    Object.entries(library).map(([name, builtin]): [string, Builtin] => [prefix + name, builtin]),
  );
}

const sprig = [sprigStrings, sprigPatterns, sprigNumbers, sprigCollections, sprigEncodings, sprigDates];

export const functions: ReadonlyMap<string, Builtin> = new Map([
  ...under('', [strings, numbers, collections, predicates, conversions, dates]),
  ...under('.', [dateMethods]),
  ...under('sprig.', sprig),
]);
