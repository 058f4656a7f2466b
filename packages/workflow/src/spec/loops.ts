import { BelayError, goJson, jsonChildren, tryParseJson } from '@belay/core';
import { fillValue, type Fill } from './fill.ts';
import type { Item } from './items.ts';
import type { WorkflowStep } from './schema.ts';
import { readInteger } from './settings.ts';

const loopFields = ['withItems', 'withParam', 'withSequence'] as const;
const maxItems = 100_000;

export function loopsOf(step: WorkflowStep): (typeof loopFields)[number][] {
  return loopFields.filter((field) => step[field] !== undefined && step[field] !== '');
}

export function itemsOf({ withItems, withParam, withSequence }: WorkflowStep, fill: Fill): Item[] {
  if (withParam) return readItems(fill(withParam));
  if (withSequence === undefined) return (withItems ?? []).map((item) => goJson(fillValue(item, fill)));
  const read = (text: string | undefined): number | undefined => (text ? readInteger(fill(text)) : undefined);
  const [first = 0, last, count = 0] = [
    read(withSequence.start),
    read(withSequence.end),
    read(withSequence.count),
  ];
  if (count < 0) throw new BelayError('InvalidWorkflow', 'withSequence.count is negative');
  const length = checkLength(last === undefined ? count : Math.abs(last - first) + 1);
  const format = readFormat(fill(withSequence.format || '%d'));
  return Array.from({ length }, (_, index) =>
    goJson(format(first + (last !== undefined && last < first ? -index : index))),
  );
}

/** The text is not quoted in the message, since it may be long or secret. */
export function readItems(text: string): Item[] {
  const items = tryParseJson(text);
  if (items === null) return [];
  if (Array.isArray(items)) return checkLength(items.length) > 0 ? jsonChildren(text) : [];
  throw new BelayError('InvalidWorkflow', 'withParam value could not be parsed as a JSON list', {
    remedy: 'Have it be one, such as ["a", "b"], with nothing else around it.',
  });
}

function checkLength(length: number): number {
  if (length <= maxItems) return length;
  throw new BelayError('LimitExceeded', `the loop has more than the limit of ${maxItems} items`, {
    remedy: 'Give each step a batch.',
  });
}

const radixes: Readonly<Record<string, number>> = { d: 10, v: 10, x: 16, X: 16, o: 8, b: 2 };

/** Go's `printf` for one integer. */
export function readFormat(format: string): (value: number) => string {
  const [, before = '', flags = '', width = '', digits = '', verb, after = ''] =
    /^((?:[^%]|%%)*)%([-+0 #]*)(\d{0,3})(?:\.(\d{1,3}))?([dvxXobc])((?:[^%]|%%)*)$/.exec(format) ?? [];
  if (verb === undefined)
    throw new BelayError('InvalidWorkflow', `'${format}' is not a format for one number`, {
      remedy: 'Write it like user-%02d.',
    });
  return (value) => {
    const sign = value < 0 ? '-' : flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : '';
    const prefix = sign + (flags.includes('#') ? ({ x: '0x', X: '0X', o: '0', b: '0b' }[verb] ?? '') : '');
    const zeros =
      Number(digits) || (flags.includes('0') && !flags.includes('-') ? Number(width) - sign.length : 0);
    const figure = Math.abs(value).toString(radixes[verb]).padStart(zeros, '0');
    const word =
      verb === 'c'
        ? String.fromCodePoint(value >= 0 && value <= 0x10ffff ? value : 0xfffd)
        : prefix + (verb === 'X' ? figure.toUpperCase() : figure);
    const padded = flags.includes('-') ? word.padEnd(Number(width)) : word.padStart(Number(width));
    return before.replaceAll('%%', '%') + padded + after.replaceAll('%%', '%');
  };
}
