import { checkShape, entriesOf, errorAt, type JsonObject, type Problem } from '@belay/core';
import * as z from 'zod/mini';
import { checkComponent, componentSchema } from './component.ts';

const text = z.string().check(z.minLength(1));
const keyRef = z.optional(z.strictObject({ name: text, key: text }));
const valuesSource = z.strictObject({
  secretKeyRef: keyRef,
  configMapKeyRef: keyRef,
  targetPath: z.optional(text),
});

const settingsSchema = z.extend(componentSchema, {
  valuesFrom: z.optional(z.array(valuesSource)),
  credentialsSecret: z.optional(text),
});

export type Settings = z.infer<typeof settingsSchema>;
export type ValuesSource = z.infer<typeof valuesSource>;

export interface ReadSettings {
  /** Undefined when there is any problem. */
  readonly settings: Settings | undefined;
  readonly problems: readonly Problem[];
}

/** These take only certain words, which a tag is not until it is filled. */
const choices = ['createNamespace', 'wait', 'crds'];

/** The settings of a Helm step. Texts that have tags are checked again once those are filled. */
export function readSettings(
  written: JsonObject,
  hasTags: (text: string) => boolean = () => false,
): ReadSettings {
  const decided = entriesOf(written).filter(
    ([field, value]) => !(choices.includes(field) && typeof value === 'string' && hasTags(value)),
  );
  const { value: settings, problems: shapeProblems } = checkShape(
    settingsSchema,
    Object.fromEntries(decided),
  );
  if (settings === undefined) return { settings, problems: shapeProblems };

  const problems = checkComponent(settings, hasTags);
  settings.valuesFrom?.forEach(({ secretKeyRef, configMapKeyRef, targetPath }, index) => {
    if ((secretKeyRef === undefined) === (configMapKeyRef === undefined))
      problems.push(errorAt(['valuesFrom', index], 'needs exactly one of: secretKeyRef, configMapKeyRef'));
    if (targetPath !== undefined && !hasTags(targetPath) && /^\.|\.\.|\.$|\[/.test(targetPath))
      problems.push(
        errorAt(['valuesFrom', index, 'targetPath'], 'must be keys joined by dots, such as db.password'),
      );
  });
  return { settings: problems.length > 0 ? undefined : settings, problems };
}
