// Every value here follows from the seed, so a replay gives it again.
import { failure } from '../../errors.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
import { charactersOf } from './strings.ts';

const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const digits = '0123456789';
const printable = String.fromCodePoint(...Array.from({ length: 95 }, (_, index) => 32 + index));

export const sprigRandom: Library = {
  randAlpha: drawing(letters),
  randNumeric: drawing(digits),
  randAlphaNum: drawing(letters + digits),
  randAscii: drawing(printable),
  randBytes: takes(1, (call) => randomBytes(call, call.integer(0)).toString('base64')),
  randInt: takes(2, (call) => {
    const [min, end] = [call.integer(0), call.integer(1)];
    if (end > min) return BigInt(min + Math.floor(call.env.random() * (end - min)));
    throw failure(`${call.name}() needs a maximum above its minimum`);
  }),
  uuidv4: takes(0, (call) =>
    'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, (placeholder) =>
      randomText(call, placeholder === 'x' ? `${digits}abcdef` : '89ab', 1),
    ),
  ),
  shuffle: takes(1, (call) =>
    charactersOf(call.text(0), call.budget)
      .map((character) => ({ character, rank: call.env.random() }))
      .toSorted((a, b) => a.rank - b.rank)
      .map(({ character }) => character)
      .join(''),
  ),
};

export function randomBytes(call: Call, count: number): Buffer {
  return Buffer.from(draws(call, count, 256));
}

function drawing(alphabet: string): Builtin {
  return takes(1, (call) => randomText(call, alphabet, call.integer(0)));
}

function randomText(call: Call, alphabet: string, length: number): string {
  return draws(call, length, alphabet.length)
    .map((index) => alphabet.charAt(index))
    .join('');
}

/** Whole numbers from 0 up to `end`. */
function draws({ env, budget }: Call, count: number, end: number): number[] {
  budget.spend(count);
  return Array.from({ length: count }, () => Math.floor(env.random() * end));
}
