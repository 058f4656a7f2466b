// Why an object that only a failed revision made may still matter.
import { metadataOf, textsIn, valueAt, type JsonObject } from '@belay/core';
import { apiOf } from '../manifests/manifest.ts';
import { leavesOf } from '../manifests/tree.ts';
import type { ReleaseRecord } from '../records/revision.ts';
import { contentsOfSecret, isSecret } from '../redaction/secret-values.ts';

/**
 * Whether one of these objects refers to it, as after the values were changed to `existingSecret`. A reference is
 * its name in a field that is called after its kind, such as `secretKeyRef.name`, or beside its `kind`.
 */
export function isReferredTo(object: JsonObject, others: readonly JsonObject[]): boolean {
  const [{ kind }, { name }] = [apiOf(object), metadataOf(object)];
  const namesKind = (key: string): boolean => key.toLowerCase().includes(kind.toLowerCase());
  return others.some((other) =>
    leavesOf(other).some(([leaf, path]) => {
      if (leaf !== name) return false;
      const keys = path.filter((key) => typeof key === 'string');
      const isBesideKind = path.at(-1) === 'name' && valueAt(other, ...path.slice(0, -1), 'kind') === kind;
      return isBesideKind || keys.slice(-2).some(namesKind);
    }),
  );
}

/**
 * Whether it is a Secret with a random word that neither the revision's values nor its templates hold. Nothing can
 * make that again, and a volume may depend on it.
 */
export function holdsGeneratedValue(object: JsonObject, record: ReleaseRecord): boolean {
  if (!isSecret(object)) return false;
  const files = [...record.chartTexts('templates'), ...record.chartTexts('files')];
  const sources = [...textsIn([record.values, record.defaults]), ...files].join('\n');
  const isGenerated = (word: string): boolean =>
    word.length >= 8 && /\d|.[A-Z]|[^\w.:/=-].*[^\w.:/=-]/.test(word) && !sources.includes(word);
  return contentsOfSecret(object).some((content) => {
    const isKnown = sources.includes(content) || sources.includes(Buffer.from(content).toString('base64'));
    return (
      !isKnown && (/\s|:\/\//.test(content) ? content.split(/[^A-Za-z\d]+/) : [content]).some(isGenerated)
    );
  });
}
