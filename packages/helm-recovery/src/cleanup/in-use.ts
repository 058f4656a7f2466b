// Why an object that only a failed revision made may still matter.
import { entriesOf, isJsonObject, listAt, objectAt, textAt, type Json, type JsonObject } from '@belay/core';
import { contentsOfSecret, isSecret, textsIn } from '../redaction/secret-values.ts';
import { valuesOf, type Rendered } from '../records/revision.ts';

/**
 * Whether one of these objects refers to it, as after the values were changed to `existingSecret`. A reference is
 * its name in a field that is called after its kind, such as `secretKeyRef.name`, or beside its `kind`.
 */
export function isReferredTo(object: JsonObject, others: readonly JsonObject[]): boolean {
  const [kind = '', name] = [textAt(object, 'kind'), textAt(object, 'metadata', 'name')];
  const refers = (value: Json, keys: readonly string[]): boolean => {
    if (Array.isArray(value)) return value.some((item) => refers(item, keys));
    if (!isJsonObject(value))
      return value === name && keys.slice(-2).some((key) => key.toLowerCase().includes(kind.toLowerCase()));
    if (value.kind === kind && value.name === name) return true;
    return entriesOf(value).some(([key, item]) => refers(item, [...keys, key]));
  };
  return others.some((other) => refers(other, []));
}

/**
 * Whether it is a Secret with a random word that neither the revision's values nor its templates hold. Nothing can
 * make that again, and a volume may depend on it.
 */
export function holdsGeneratedValue(object: JsonObject, { body }: Rendered): boolean {
  if (!isSecret(object)) return false;
  const files = ['templates', 'files'].flatMap((field) => listAt(body, 'chart', field));
  const sources = [
    ...textsIn(valuesOf({ body })),
    ...textsIn(objectAt(body, 'chart', 'values')),
    ...files.map((file) => Buffer.from(textAt(file, 'data') ?? '', 'base64').toString()),
  ].join('\n');
  const isMadeUp = (word: string): boolean =>
    word.length >= 8 && /\d|.[A-Z]|[^\w.:/=-].*[^\w.:/=-]/.test(word) && !sources.includes(word);
  return contentsOfSecret(object).some((content) => {
    const isKnown = sources.includes(content) || sources.includes(Buffer.from(content).toString('base64'));
    return !isKnown && (/\s|:\/\//.test(content) ? content.split(/[^A-Za-z\d]+/) : [content]).some(isMadeUp);
  });
}
