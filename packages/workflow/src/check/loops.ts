import { isJsonObject, problemsOf } from '@belay/core';
import { evaluateWhen, substitute } from '@belay/expressions';
import { itemsOf, loopsOf, readFormat, readItems } from '../spec/loops.ts';
import type { WorkflowStep } from '../spec/schema.ts';
import { readInteger } from '../spec/settings.ts';
import type { Field } from './field.ts';
import { extend, type KnownVariables } from './known-variables.ts';
import { hasTags } from './tags.ts';

/** Returns the variables of the step, with its `item`. */
export function checkLoop(field: Field, step: WorkflowStep): KnownVariables {
  const loops = loopsOf(step);
  if (loops.length === 0) return field.known;
  if (loops.length > 1) field.error(`has ${loops.join(' and ')}, but a step has one loop. Keep one.`);
  const { withItems, withParam, withSequence } = step;
  field.at('withItems').checkTags(withItems);
  field.at('withParam').checkText(withParam, readItems);
  if (withSequence) {
    const [at, before] = [field.at('withSequence'), field.problems.length];
    for (const key of ['start', 'end', 'count'] as const)
      at.at(key).checkText(withSequence[key], readInteger);
    at.at('format').checkText(withSequence.format, readFormat);
    if (!withSequence.end === !withSequence.count) at.error('needs exactly one of: count, end');
    if (field.problems.length === before && !Object.values(withSequence).some((text) => hasTags(text ?? '')))
      at.attempt(() => itemsOf(step, (text) => text));
  }
  const keys = withItems
    ?.filter(isJsonObject)
    .flatMap((item) => Object.keys(item).map((key) => `item.${key}`));
  const known = extend(field.known, keys ?? []);
  const mayHaveAnyKey = withParam !== undefined || withItems?.length === 0;
  return {
    ...known,
    has: (name) => name === 'item' || known.has(name) || (mayHaveAnyKey && name.startsWith('item.')),
  };
}

/** A `when` that holds tags is tried with a word, a number and a boolean in their place. */
export function checkWhen(field: Field, when: string | undefined): void {
  field.checkText(when, evaluateWhen);
  if (!when || !hasTags(when)) return;
  const samples = [(): string => 'x', (): string => '1', (): string => 'true'];
  const errors = samples.flatMap((sample) =>
    problemsOf([], () => evaluateWhen(substitute(when, sample, sample))),
  );
  if (errors.length === samples.length)
    field.warning(`may not work once its tags are filled: ${errors[0]?.message}`);
}
