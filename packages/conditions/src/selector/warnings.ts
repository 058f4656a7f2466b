import type { Role } from '../clause.ts';
import type { FieldClause, Selector } from './syntax.ts';

/** Warnings about a selector that is valid but probably not what its author meant. */
export function warningsAbout({ groups }: Selector, role: Role): string[] {
  const fieldGroups = groups.map((group) => group.filter((clause) => clause.kind === 'field'));
  const warnings = fieldGroups.flat().flatMap((clause) => splitKey(clause) ?? kubectlSpelling(clause) ?? []);
  if (role === 'success') return warnings;
  warnings.push(...fieldGroups.flatMap(matchesOfMissing));
  if (groups.length > 1) {
    warnings.push(
      "commas mean OR in a failure condition, so any one part fails the step. Join clauses with '&&' to need them all.",
    );
  }
  return warnings;
}

/** Labels and annotations hold only strings, so a path that goes on below one finds nothing. */
function splitKey({ path, pathText }: FieldClause): string | undefined {
  const keys = path.map((segment) => (segment.kind === 'key' ? segment.key : undefined));
  const map = keys.findIndex(
    (key, index) => (key === 'labels' || key === 'annotations') && keys[index - 1] === 'metadata',
  );
  const below = keys.slice(map + 1);
  if (map === -1 || below.length < 2 || below.includes(undefined)) return undefined;
  const meant = `${keys[map]}.${below.join('.').replaceAll('.', '\\.')}`;
  return `'${pathText}' is split at every dot, so it never finds a value. Escape the dots of the key: '${meant}'.`;
}

function kubectlSpelling({ text, pathText, test }: FieldClause): string | undefined {
  if (pathText === 'ready' && test.kind === 'present') {
    return "'ready' tests for a top-level field of that name. For readiness, write 'ready()'.";
  }
  if (pathText !== 'condition' || test.kind !== 'among') return undefined;
  const meant = `status.conditions.#(type==${JSON.stringify(test.values[0])}).status == True`;
  return `'${text}' tests a top-level field named 'condition'. For a status condition, write '${meant}'.`;
}

function matchesOfMissing(group: readonly FieldClause[]): string[] {
  const required = group.filter(({ test }) => test.kind !== 'absent' && test.kind !== 'outside');
  return group
    .filter(
      ({ test, pathText }) =>
        test.kind === 'outside' && !required.some((other) => other.pathText === pathText),
    )
    .map(
      ({ text, pathText }) =>
        `'${text}' also holds while the field is missing, which can fail a new object at once. Write '${pathText} && ${text}'.`,
    );
}
