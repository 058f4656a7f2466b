import { BelayError, isJsonObject, type FieldPath } from '@belay/core';
import { evaluateWhen, substitute } from '@belay/expressions';
import { itemsOf, loopsOf, readFormat, readItems } from '../spec/loops.ts';
import type { WorkflowStep } from '../spec/schema.ts';
import { readInteger } from '../spec/settings.ts';
import type { KnownVariables } from './known-variables.ts';
import type { ProblemList } from './problem-list.ts';
import { checkAllTags, hasTags, settingChecker } from './tags.ts';

/** Returns the variables of the step, with its `item`. */
export function checkLoop(
  problems: ProblemList,
  path: FieldPath,
  step: WorkflowStep,
  known: KnownVariables,
): KnownVariables {
  const loops = loopsOf(step);
  if (loops.length === 0) return known;
  if (loops.length > 1)
    problems.error(path, `has ${loops.join(' and ')}, but a step has one loop. Keep one.`);
  const { withItems, withParam, withSequence } = step;
  const setting = settingChecker(problems, path, known);
  checkAllTags(problems, [...path, 'withItems'], withItems, known);
  setting(['withParam'], withParam, readItems);
  if (withSequence) {
    const before = problems.all.length;
    for (const field of ['start', 'end', 'count'] as const)
      setting(['withSequence', field], withSequence[field], readInteger);
    setting(['withSequence', 'format'], withSequence.format, readFormat);
    if (!withSequence.end === !withSequence.count)
      problems.error([...path, 'withSequence'], 'needs exactly one of: count, end');
    if (problems.all.length === before && !Object.values(withSequence).some((text) => hasTags(text ?? '')))
      problems.attempt([...path, 'withSequence'], () => itemsOf(step, (text) => text));
  }
  const keys = new Set(
    withItems?.filter(isJsonObject).flatMap((item) => Object.keys(item).map((key) => `item.${key}`)),
  );
  const isKey = (name: string): boolean =>
    keys.has(name) || (name.startsWith('item.') && (withParam !== undefined || withItems?.length === 0));
  return {
    ...known,
    has: (name) => name === 'item' || isKey(name) || known.has(name),
    names: () => [...keys, ...known.names()],
  };
}

/** A `when` that holds tags is tried with a word, a number and a boolean in their place. */
export function checkWhen(
  problems: ProblemList,
  path: FieldPath,
  when: string | undefined,
  known: KnownVariables,
): void {
  settingChecker(problems, path, known)([], when, evaluateWhen);
  if (!when || !hasTags(when)) return;
  const errors = ['x', '1', 'true'].flatMap((value) => {
    try {
      evaluateWhen(
        substitute(
          when,
          () => value,
          () => value,
        ),
      );
      return [];
    } catch (error) {
      return BelayError.from(error).message;
    }
  });
  if (errors.length === 3) problems.warning(path, `may not work once its tags are filled: ${errors[0]}`);
}
