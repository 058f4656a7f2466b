// A chart's `kubeVersion`, as Helm judges it. npm's semver differs on commas, on `!=` and on pre-releases.

export interface Version {
  /** Major, minor and patch. */
  readonly numbers: readonly number[];
  /** What follows the hyphen, such as `eks-123`. Empty for a release. */
  readonly prerelease: string;
}

/** One comparison. Its `numbers` end where it has a wildcard, or nothing more. */
interface Term extends Version {
  readonly operator: string;
}

const dotted = String.raw`[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*`;
const numbers = String.raw`[\dxX*]+(?:\.[\dxX*]+){0,2}`;
const bound = String.raw`v?${numbers}(?:-${dotted})?(?:\+${dotted})?`;
const range = new RegExp(String.raw`(?<![\w.*+-])(${bound})\s+-\s+(${bound})`, 'g');
const term = new RegExp(
  String.raw`(!=|>=|=>|<=|=<|~>|[=<>~^]?)\s*v?(${numbers})(?:-(${dotted}))?(?:\+${dotted})?(?:\s*$|\s*,\s*(?=\S)|\s+)`,
  'gy',
);

/** False also for a constraint that cannot be read, since Helm then refuses the chart. */
export function satisfies(version: Version, constraint: string): boolean {
  const alternatives = constraint.replace(range, ' >=$1 <=$2 ').split('||').map(termsIn);
  if (alternatives.some((terms) => terms.length === 0)) return false;
  // A vendor's suffix counts as a pre-release, which only a constraint that names one accepts.
  return alternatives.some(
    (terms) =>
      (!version.prerelease || terms.some(({ prerelease }) => prerelease)) &&
      terms.every((each) => holds(version, each)),
  );
}

/** Empty unless the whole text is valid. */
function termsIn(alternative: string): Term[] {
  const text = alternative.trim();
  const matches = [...text.matchAll(term)];
  const terms = matches.map(([, operator = '', given = '', prerelease = '']) => {
    const parts = given.split('.');
    const wildcard = parts.findIndex((part) => /^[xX*]$/.test(part));
    return { operator, numbers: parts.slice(0, wildcard < 0 ? 3 : wildcard).map(Number), prerelease };
  });
  const isWhole = matches.map(([matched]) => matched).join('') === text;
  return isWhole && terms.every((each) => each.numbers.every(Number.isInteger)) ? terms : [];
}

function holds(version: Version, wanted: Term): boolean {
  const given = wanted.numbers.length;
  const prereleaseOrder = comparePrereleases(version.prerelease, wanted.prerelease);
  const order = compareNumbers(version, wanted, 3) || prereleaseOrder;
  // Against `1.25` or `1.25.x`, every patch of 1.25 is equal.
  const looseOrder = given === 3 ? order : compareNumbers(version, wanted, Math.max(given, 1));
  const startsWith = (count: number): boolean => order >= 0 && compareNumbers(version, wanted, count) === 0;
  switch (wanted.operator) {
    case '<':
      return order < 0;
    case '>=':
    case '=>':
      return order >= 0;
    case '>':
      return looseOrder > 0;
    case '<=':
    case '=<':
      return looseOrder <= 0;
    case '!=':
      return looseOrder !== 0 || (given === 2 && prereleaseOrder !== 0);
    case '^':
      return startsWith(1);
    case '~':
    case '~>':
      return startsWith(wanted.numbers.join('.') === '0.0.0' ? 0 : Math.min(given, 2));
    default:
      return given === 3 ? order === 0 : startsWith(given);
  }
}

function compareNumbers(a: Version, b: Version, count: number): number {
  const differences = [0, 1, 2].map((index) => (a.numbers[index] ?? 0) - (b.numbers[index] ?? 0));
  return differences.slice(0, count).find((difference) => difference !== 0) ?? 0;
}

/** Semantic Versioning's order: a release comes last, and a number before a word. */
function comparePrereleases(a: string, b: string): number {
  if (!a || !b) return Number(!a) - Number(!b);
  const sortable = (text: string): string =>
    text
      .split('.')
      .map((part) => (/^\d+$/.test(part) ? `0${part.padStart(20, '0')}` : `1${part}`))
      .join(' ');
  return a === b ? 0 : sortable(a) < sortable(b) ? -1 : 1;
}
