import { distance } from 'fastest-levenshtein';

/** Up to three of the known names that could be what a misspelt one meant, best first. */
export function nearestNames(typed: string, known: Iterable<string>): string[] {
  const wanted = typed.toLowerCase();
  const tolerance = Math.max(2, Math.floor(wanted.length / 3));
  const ranked = [...new Set(known)]
    .filter((name) => Math.abs(name.length - wanted.length) <= tolerance)
    .map((name) => ({ name, edits: distance(wanted, name.toLowerCase()) }))
    .filter(({ edits }) => edits <= tolerance && edits < wanted.length)
    .toSorted((a, b) => a.edits - b.edits);
  const best = ranked[0]?.edits ?? 0;
  return ranked.flatMap(({ name, edits }) => (edits <= best + 1 ? [name] : [])).slice(0, 3);
}

/** `Did you mean 'a' or 'b'?`, or undefined when nothing is near. */
export function didYouMean(typed: string, known: Iterable<string>): string | undefined {
  const names = nearestNames(typed, known);
  return names.length === 0 ? undefined : `Did you mean ${names.map((name) => `'${name}'`).join(' or ')}?`;
}
