import { byCodePoint } from '../json-text.ts';
import { unreadable } from './unreadable.ts';

const identifiers = String.raw`[-\dA-Za-z]+(?:\.[-\dA-Za-z]+)*`;
/** The prerelease and the metadata, as two groups. */
export const suffixes = String.raw`(?:-(${identifiers}))?(?:\+(${identifiers}))?`;
const syntax = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?${suffixes}$`);
const longest = 256;

/** A semantic version, read as leniently as sprig reads one: `v1.2` is 1.2.0. */
export class Version {
  readonly original: string;
  /** Major, minor and patch. */
  readonly numbers: readonly [bigint, bigint, bigint];
  readonly prerelease: string;
  readonly metadata: string;

  constructor(text: string) {
    const [, major, minor = 0, patch = 0, prerelease = '', metadata = ''] =
      (text.length <= longest && syntax.exec(text)) || [];
    this.original = text;
    this.numbers = [BigInt(major ?? 0), BigInt(minor), BigInt(patch)];
    this.prerelease = prerelease;
    this.metadata = metadata;
    const hasLeadingZero = /(^|\.)0\d+(\.|$)/.test(prerelease);
    if (major === undefined || hasLeadingZero || this.numbers.some((number) => number >= 2n ** 64n))
      throw unreadable(text, 'a semantic version', 'Write one such as 1.2.3 or v1.2.0-rc.1.');
  }

  /** This version with other parts, and the same `v` or none. */
  with(numbers: readonly bigint[], prerelease = '', metadata = ''): Version {
    const prefix = this.original.startsWith('v') ? 'v' : '';
    return new Version(prefix + textOf(numbers, prerelease, metadata));
  }

  /** -1, 0 or 1, by the first `count` numbers alone. */
  compareNumbers(other: Version, count = 3): number {
    const differences = this.numbers.map((number, index) => Number(number - (other.numbers[index] ?? 0n)));
    return Math.sign(differences.slice(0, count).find(Boolean) ?? 0);
  }

  compare(other: Version): number {
    return this.compareNumbers(other) || Math.sign(comparePrereleases(this.prerelease, other.prerelease));
  }

  toString(): string {
    return textOf(this.numbers, this.prerelease, this.metadata);
  }
}

function textOf(numbers: readonly bigint[], prerelease: string, metadata: string): string {
  return numbers.join('.') + (prerelease && `-${prerelease}`) + (metadata && `+${metadata}`);
}

/** A release comes after its prereleases, a number before a word, and a shorter list before a longer. */
function comparePrereleases(a: string, b: string): number {
  if (a === '' || b === '') return Number(a === '') - Number(b === '');
  const [left, right] = [a.split('.'), b.split('.')];
  const index = left.findIndex((part, at) => part !== right[at]);
  const [first, second] = [left[index], right[index]];
  if (first === undefined || second === undefined) return left.length - right.length;
  const [isNumber, isOtherNumber] = [/^\d+$/.test(first), /^\d+$/.test(second)];
  if (isNumber && isOtherNumber) return Number(BigInt(first) - BigInt(second));
  return Number(isOtherNumber) - Number(isNumber) || byCodePoint(first, second);
}
