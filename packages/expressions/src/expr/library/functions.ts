import type { Builtin, Library } from '../call.ts';
import { collections } from './collections.ts';
import { conversions } from './conversions.ts';
import { dates, sprigDates } from './dates.ts';
import { methods } from './methods.ts';
import { numbers } from './numbers.ts';
import { predicates } from './predicates.ts';
import { sprigCase } from './sprig-case.ts';
import { sprigCollections } from './sprig-collections.ts';
import { sprigCrypto } from './sprig-crypto.ts';
import { sprigEncodings } from './sprig-encodings.ts';
import { sprigNumbers } from './sprig-numbers.ts';
import { sprigPatterns } from './sprig-patterns.ts';
import { sprigRandom } from './sprig-random.ts';
import { sprigStrings } from './sprig-strings.ts';
import { sprigUrls } from './sprig-urls.ts';
import { sprigVersions } from './sprig-versions.ts';
import { strings } from './strings.ts';

function under(prefix: string, libraries: readonly Library[]): [string, Builtin][] {
  return libraries.flatMap((library) =>
    Object.entries(library).map(([name, builtin]): [string, Builtin] => [prefix + name, builtin]),
  );
}

const sprig = [
  sprigStrings,
  sprigCase,
  sprigPatterns,
  sprigNumbers,
  sprigRandom,
  sprigCollections,
  sprigEncodings,
  sprigCrypto,
  sprigUrls,
  sprigVersions,
  sprigDates,
];

export const functions: ReadonlyMap<string, Builtin> = new Map([
  ...under('', [strings, numbers, collections, predicates, conversions, dates]),
  ...under('.', [methods]),
  ...under('sprig.', sprig),
]);

const makesKeys =
  "An expression's random values follow from the workflow, so others could work out a key. Make keys and certificates in a step.";

/** Functions that Argo has and Belay does not, each with what to do instead. */
export const refusedFunctions: ReadonlyMap<string, string> = new Map([
  ['sprig.getHostByName', 'An expression does not reach the network. Look the name up in a step.'],
  ['sprig.derivePassword', 'Argo cannot call it either. Derive the password in a step.'],
  ['sprig.genPrivateKey', makesKeys],
  ...['CA', 'SelfSignedCert', 'SignedCert'].flatMap((name) =>
    ['', 'WithKey'].map((suffix) => [`sprig.gen${name}${suffix}`, makesKeys] as const),
  ),
]);
