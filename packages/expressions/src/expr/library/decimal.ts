// Sprig calculates in decimals, so that 0.1 + 0.2 is 0.3.
import { failure } from '../../errors.ts';

/** `digits` times ten to the `exponent`. */
export interface Decimal {
  readonly digits: bigint;
  readonly exponent: number;
}

const placesOfQuotient = 16;

export function decimalOf(value: number): Decimal {
  if (!Number.isFinite(value)) throw failure('only finite numbers can be calculated with');
  const [mantissa = '', exponent] = value.toExponential().split('e');
  const [whole, fraction = ''] = mantissa.split('.');
  return { digits: BigInt(`${whole}${fraction}`), exponent: Number(exponent) - fraction.length };
}

export function floatOf({ digits, exponent }: Decimal): number {
  return Number(`${digits}e${exponent}`);
}

export function sum(a: Decimal, b: Decimal): Decimal {
  const exponent = Math.min(a.exponent, b.exponent);
  return { digits: digitsAt(a, exponent) + digitsAt(b, exponent), exponent };
}

export function product(a: Decimal, b: Decimal): Decimal {
  return { digits: a.digits * b.digits, exponent: a.exponent + b.exponent };
}

/** Halves go away from zero. */
export function quotient(a: Decimal, b: Decimal): Decimal {
  if (b.digits === 0n) throw failure('division by zero');
  const exponent = Math.min(a.exponent, b.exponent);
  const halves = (2n * digitsAt(a, exponent - placesOfQuotient)) / digitsAt(b, exponent);
  return { digits: halves / 2n + (halves % 2n), exponent: -placesOfQuotient };
}

function digitsAt({ digits, exponent }: Decimal, smaller: number): bigint {
  return digits * 10n ** BigInt(exponent - smaller);
}
