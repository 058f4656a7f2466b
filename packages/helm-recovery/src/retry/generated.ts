// Decides what becomes of the passwords that an unfinished revision generated, when the chart is rendered again.
import { textAt, type Json, type JsonObject } from '@belay/core';
import { isAnnotation, type FieldMap, type ManifestField } from '../manifests/fields.ts';
import { isSecret } from '../redaction/secret-values.ts';

export interface UnfinishedRendering {
  readonly fields: FieldMap;
  /** Whether its generated fields came from the same templates and values. */
  readonly sameInputs: boolean;
}

export interface Renderings {
  /** The next attempt's. */
  readonly fresh: FieldMap;
  /** Oldest first. */
  readonly unfinished: readonly UnfinishedRendering[];
}

export type GeneratedValuesDecision =
  | { readonly kind: 'render' }
  /** By field key. */
  | { readonly kind: 'keep'; readonly values: ReadonlyMap<string, Json> }
  | { readonly kind: 'stop'; readonly secrets: readonly ManifestField[] };

/**
 * The fields that an unfinished revision introduced and that the next attempt gives another value. What the
 * deployed revision has too is replaced by every upgrade, and so by this one.
 */
export function fieldsAtRisk(
  fresh: FieldMap,
  unfinished: UnfinishedRendering[],
  deployed: FieldMap,
): FieldMap {
  const changes = ([key, field]: [string, ManifestField]): boolean =>
    typeof field.value === 'string' &&
    !deployed.has(key) &&
    !isAnnotation(field) &&
    unfinished.some(({ fields }) => fields.has(key) && fields.get(key)?.value !== field.value);
  return new Map([...fresh].filter(changes));
}

/**
 * `generated` are the keys of all generated fields, and `live` has the live object for each of those at risk.
 * They are kept all or none, since one may be the hash of another.
 */
export function decideGenerated(
  renderings: Renderings,
  generated: ReadonlySet<string>,
  live: ReadonlyMap<string, JsonObject>,
): GeneratedValuesDecision {
  const { fresh, unfinished } = renderings;
  const secrets = [...live].flatMap(([key, object]) => {
    const field = fresh.get(key);
    if (field === undefined || !isSecretValue(field)) return [];
    const stored = textAt(object, 'data', field.path[1] ?? '');
    return stored === undefined ? [] : { key, field, text: Buffer.from(stored, 'base64').toString() };
  });
  const canKeep = ({ fields, sameInputs }: UnfinishedRendering): boolean =>
    sameInputs &&
    secrets.every(({ key, text }) => textOf(fields.get(key)) === text) &&
    [...fresh].every(([key, field]) => !generated.has(key) || isAnnotation(field) || fields.has(key));
  const source = live.size > 0 ? unfinished.findLast(canKeep) : undefined;
  if (source !== undefined) {
    const kept = [...source.fields].filter(([key]) => generated.has(key));
    return { kind: 'keep', values: new Map(kept.map(([key, { value }]) => [key, value])) };
  }
  // A chart replaces a certificate together with all that trusts it. No volume depends on the old one.
  const passwords = secrets.filter(({ text }) => !text.includes('-----BEGIN '));
  if (passwords.length === 0) return { kind: 'render' };
  return { kind: 'stop', secrets: passwords.map(({ field }) => field) };
}

function isSecretValue({ object, path }: ManifestField): boolean {
  return isSecret(object) && (path[0] === 'data' || path[0] === 'stringData');
}

function textOf(field: ManifestField | undefined): string | undefined {
  const text = textAt(field?.value);
  const encoded = field !== undefined && isSecretValue(field) && field.path[0] === 'data';
  return text !== undefined && encoded ? Buffer.from(text, 'base64').toString() : text;
}
