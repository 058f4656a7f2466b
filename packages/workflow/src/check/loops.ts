import { BelayError, isJsonObject, type FieldPath } from '@belay/core';
import { evaluateWhen, substitute } from '@belay/expressions';
import { itemsOf, loopsOf, readFormat, readItems } from '../spec/loops.ts';
import type { Step } from '../spec/schema.ts';
import { readInteger } from '../spec/settings.ts';
import type { Findings } from './findings.ts';
import { checkAllTags, isPending, settingChecker } from './tags.ts';
import type { Vocabulary } from './vocabulary.ts';

/** Returns what the step itself may name: its item too. */
export function checkLoop(
  findings: Findings,
  path: FieldPath,
  step: Step,
  vocabulary: Vocabulary,
): Vocabulary {
  const loops = loopsOf(step);
  if (loops.length === 0) return vocabulary;
  if (loops.length > 1)
    findings.error(path, `has ${loops.join(' and ')}, but a step has one loop. Keep one.`);
  const { withItems, withParam, withSequence } = step;
  const setting = settingChecker(findings, path, vocabulary);
  checkAllTags(findings, [...path, 'withItems'], withItems, vocabulary);
  setting(['withParam'], withParam, readItems);
  if (withSequence) {
    const before = findings.problems.length;
    for (const field of ['start', 'end', 'count'] as const)
      setting(['withSequence', field], withSequence[field], readInteger);
    setting(['withSequence', 'format'], withSequence.format, readFormat);
    if (!withSequence.end === !withSequence.count)
      findings.error([...path, 'withSequence'], 'needs exactly one of: count, end');
    if (
      findings.problems.length === before &&
      !Object.values(withSequence).some((text) => isPending(text ?? ''))
    )
      findings.attempt([...path, 'withSequence'], () => itemsOf(step, (text) => text));
  }
  const keys = new Set(
    withItems?.filter(isJsonObject).flatMap((item) => Object.keys(item).map((key) => `item.${key}`)),
  );
  const isKey = (name: string): boolean =>
    keys.has(name) || (name.startsWith('item.') && (withParam !== undefined || withItems?.length === 0));
  return {
    ...vocabulary,
    has: (name) => name === 'item' || isKey(name) || vocabulary.has(name),
    names: () => [...keys, ...vocabulary.names()],
  };
}

/** One that holds tags is tried with a word, a number and a boolean in their place. */
export function checkWhen(
  findings: Findings,
  path: FieldPath,
  when: string | undefined,
  vocabulary: Vocabulary,
): void {
  settingChecker(findings, path, vocabulary)([], when, evaluateWhen);
  if (!when || !isPending(when)) return;
  const complaints = ['x', '1', 'true'].flatMap((value) => {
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
  if (complaints.length === 3)
    findings.warning(path, `may not work once its tags are filled: ${complaints[0]}`);
}
