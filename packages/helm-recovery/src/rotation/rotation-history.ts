import { createHash } from 'node:crypto';
import type { JsonObject } from '@belay/core';
import * as z from 'zod/mini';
import { valueIn } from '../inputs/value-path.ts';
import { leavesOf } from '../manifests/tree.ts';

/**
 * What rotations have done to one release's values. It holds digests of certificates and nothing secret:
 * the material itself is in the release's own records.
 */
export const rotationHistorySchema = z.array(
  z.object({
    /** The value path of a certificate or a bundle, then that of its key if it has one. */
    paths: z.array(z.string()),
    current: z.string(),
    /** The digests of replaced values, and of each certificate that was dropped from a bundle. */
    replaced: z.array(z.string()),
  }),
);

export type RotationHistory = z.infer<typeof rotationHistorySchema>;

/** Texts by value path. */
export type ValueOverrides = ReadonlyMap<string, string>;

/** Line endings and indentation do not count. */
function digestOf(text = ''): string {
  return createHash('sha256').update(text.replace(/\s/g, '')).digest('hex').slice(0, 32);
}

/** A value may be PEM, or PEM in base64. */
function pemIn(text: string): string {
  return text.includes('-----BEGIN') ? text : Buffer.from(text, 'base64').toString();
}

/** The digest of each certificate in a value. */
function certificatesIn(text = ''): string[] {
  return (pemIn(text).match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? []).map(
    digestOf,
  );
}

/** The history after a rotation has put `text` at the first of `paths`, in place of what each of `before` has there. */
export function withRotation(
  rotations: RotationHistory,
  paths: readonly string[],
  text: string,
  before: readonly JsonObject[],
): RotationHistory {
  const [path = ''] = paths;
  const old = rotations.find((entry) => entry.paths[0] === path);
  const current = digestOf(text);
  const replaced = new Set([
    ...(old ? [...old.replaced, old.current] : []),
    ...before.map((values) => digestOf(valueIn(values, path))),
    ...before
      .flatMap((values) => certificatesIn(valueIn(values, path)))
      .filter((digest) => !certificatesIn(text).includes(digest)),
  ]);
  replaced.delete(current);
  const others = rotations.filter((entry) => entry !== old);
  return [...others, { paths: [...paths], current, replaced: [...replaced] }];
}

/**
 * The stored values that go over the plan's: those for which it gives nothing, or something that a rotation
 * has replaced. Anything else in the plan was put there since, and stands. `stored` is newest first.
 */
export function keptValues(
  rotations: RotationHistory,
  given: JsonObject,
  stored: readonly JsonObject[],
): ValueOverrides {
  const kept = new Map<string, string>();
  for (const { paths, current, replaced } of rotations) {
    const [path = ''] = paths;
    const digestIn = (values: JsonObject | undefined): string => digestOf(valueIn(values, path));
    const isStale = (values: JsonObject | undefined): boolean =>
      valueIn(values, path) === undefined || replaced.includes(digestIn(values));
    if (!isStale(given)) continue;
    // Plain Helm may have put the old files back, or a rotation may have been cut off before its upgrade.
    const source = (isStale(stored[0]) && stored.find((values) => digestIn(values) === current)) || stored[0];
    for (const each of paths) {
      const text = valueIn(source, each);
      if (text !== undefined) kept.set(each, text);
    }
  }
  return kept;
}

/**
 * The paths at which `next` brings back a certificate that a rotation has replaced, in whatever form. One that
 * `deployed` has at the same path is not coming back: it never left.
 */
export function restoredPaths(rotations: RotationHistory, next: JsonObject, deployed: JsonObject): string[] {
  const replaced = new Set(rotations.flatMap((entry) => entry.replaced));
  const digestsIn = (text: string | undefined): string[] =>
    text ? [digestOf(text), ...certificatesIn(text)] : [];
  const live = new Map(textsByPath(deployed));
  return textsByPath(next).flatMap(([path, text]) => {
    const isCurrent = rotations.some(({ paths, current }) => paths[0] === path && current === digestOf(text));
    const present = digestsIn(live.get(path));
    const restores = digestsIn(text).some((digest) => replaced.has(digest) && !present.includes(digest));
    return restores && !isCurrent && pemIn(text).includes('-----BEGIN') ? path : [];
  });
}

function textsByPath(values: JsonObject): [string, string][] {
  const step = (key: string | number): string =>
    typeof key === 'number' ? `[${key}]` : `.${key.replaceAll('.', '\\.')}`;
  return leavesOf(values).flatMap(([leaf, path]) =>
    typeof leaf === 'string' ? [[path.map(step).join('').slice(1), leaf]] : [],
  );
}
