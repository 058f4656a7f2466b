// The constraints of `sprig.semverCompare`. They differ from npm's, as in `!=`, commas and prereleases.
import { unreadable } from './unreadable.ts';
import { suffixes, Version } from './version.ts';

interface Comparison {
  readonly operator: string;
  /** With zeros for the numbers that are left out or wildcards. */
  readonly bound: Version;
  /** How many numbers are written out. */
  readonly given: number;
}

const number = String.raw`(\d+|[xX*])`;
const comparison = new RegExp(
  String.raw`(!=|[<>]=?|=[<>]?|~>?|\^|)\s*v?${number}(?:\.${number})?(?:\.${number})?${suffixes}(?:\s*,\s*(?=\S)|\s+|$)`,
  'gy',
);
const longest = 512;

export function satisfies(version: Version, constraint: string): boolean {
  const groups = constraint
    .split('||')
    .map((group) => (constraint.length > longest ? [] : comparisonsIn(group)));
  if (groups.some((group) => group.length === 0))
    throw unreadable(constraint, 'a version constraint', "Write one such as '>=1.2, <2'.");
  // A prerelease satisfies only a group that names one.
  return groups.some(
    (group) =>
      (version.prerelease === '' || group.some(({ bound }) => bound.prerelease !== '')) &&
      group.every((each) => holds(each, version)),
  );
}

/** None if the text cannot be read. */
function comparisonsIn(group: string): Comparison[] {
  const text = group.trim().replace(/([^\s,]+)\s+-\s+(\S+)/g, '>=$1 <=$2');
  const found = [...text.matchAll(comparison)];
  if (found.map(([whole]) => whole).join('') !== text) return [];
  return found.map(([, operator = '', major, minor, patch, prerelease]) => {
    const given = [major, minor, patch, undefined].findIndex((part = '') => !/^\d/.test(part));
    const numbers = [major, minor, patch].map((part, index) => (index < given ? part : '0'));
    return { operator, given, bound: new Version(numbers.join('.') + (prerelease ? `-${prerelease}` : '')) };
  });
}

function holds({ operator, bound, given }: Comparison, version: Version): boolean {
  const order = version.compare(bound);
  const isWithin = (count: number): boolean => order >= 0 && version.compareNumbers(bound, count) === 0;
  const isPartial = given === 1 || given === 2;
  const isTilde = (): boolean =>
    isWithin(isPartial ? given : bound.numbers.every((each) => each === 0n) ? 0 : 2);
  switch (operator) {
    case '<':
      return order < 0;
    case '>=':
    case '=>':
      return order >= 0;
    case '>':
      return (isPartial ? version.compareNumbers(bound, given) : order) > 0;
    case '<=':
    case '=<':
      return (given === 3 ? order : version.compareNumbers(bound, given || 2)) <= 0;
    case '!=':
      if (!isPartial) return order !== 0;
      return (
        version.compareNumbers(bound, given) !== 0 || (given === 2 && version.prerelease !== bound.prerelease)
      );
    case '~':
    case '~>':
      return isTilde();
    case '^':
      // Up to the first number that is not zero.
      return isWithin(Math.min(bound.numbers.findIndex(Boolean) + 1 || 3, given || 3));
    default:
      return given === 3 ? order === 0 : isTilde();
  }
}
