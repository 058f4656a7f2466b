import type { Budget } from '../../budget.ts';
import { failure } from '../../errors.ts';
import { takes, type Call, type Library } from '../call.ts';
import { joined } from '../print.ts';

export const strings: Library = {
  trim: takes([1, 2], (call) => (call.has(1) ? trimmed(call.text(0), call.text(1)) : call.text(0).trim())),
  trimPrefix: takes([1, 2], (call) => withoutPrefix(call.text(0), call.text(1, ' '))),
  trimSuffix: takes([1, 2], (call) => withoutSuffix(call.text(0), call.text(1, ' '))),
  upper: takes(1, (call) => call.text(0).toUpperCase()),
  lower: takes(1, (call) => call.text(0).toLowerCase()),
  split: takes([2, 3], (call) => split(call, '')),
  splitAfter: takes([2, 3], (call) => split(call, call.text(1))),
  replace: takes([3, 4], (call) => {
    const count = call.has(3) ? call.integer(3) : -1;
    const pieces = piecesOf(call.text(0), call.text(1), count < 0 ? count : count + 1, call.budget);
    return joined(pieces, call.text(2), call.budget);
  }),
  repeat: takes(2, (call) => repeated(call.text(0), call.integer(1), call.budget)),
  indexOf: takes(2, (call) => BigInt(call.text(0).indexOf(call.text(1)))),
  lastIndexOf: takes(2, (call) => {
    call.budget.spend((call.text(0).length * call.text(1).length) / 1000);
    return BigInt(call.text(0).lastIndexOf(call.text(1)));
  }),
  hasPrefix: takes(2, (call) => call.text(0).startsWith(call.text(1))),
  hasSuffix: takes(2, (call) => call.text(0).endsWith(call.text(1))),
  join: takes([1, 2], (call) => {
    const texts = call.list(0).map((item) => {
      if (typeof item === 'string') return item;
      throw call.mismatch('strings', item);
    });
    return joined(texts, call.text(1, ''), call.budget);
  }),
};

function split(call: Call, kept: string): string[] {
  const pieces = piecesOf(call.text(0), call.text(1), call.has(2) ? call.integer(2) : -1, call.budget);
  return pieces.map((piece, index) => (index < pieces.length - 1 ? piece + kept : piece));
}

/** At most `count` pieces, the last holding the rest. A negative count sets no limit. */
export function piecesOf(text: string, separator: string, count: number, budget: Budget): string[] {
  const pieces = separator === '' ? charactersOf(text, budget) : text.split(separator);
  budget.spend(pieces.length / 2);
  if (count < 0 || count >= pieces.length) return pieces;
  return count === 0 ? [] : [...pieces.slice(0, count - 1), pieces.slice(count - 1).join(separator)];
}

/** Code points, which Go calls runes. */
export function charactersOf(text: string, budget: Budget): string[] {
  budget.spend(text.length / 4);
  return Array.from(text);
}

export function repeated(text: string, count: number, budget: Budget): string {
  if (count < 0) throw failure(`cannot repeat a text ${count} times`);
  budget.spendOnText(text.length * count);
  return text === '' ? '' : text.repeat(count);
}

export function trimmed(text: string, unwanted: string): string {
  const set = new Set(unwanted);
  const characters = Array.from(text);
  const isKept = (character: string): boolean => !set.has(character);
  return characters
    .slice(Math.max(characters.findIndex(isKept), 0), characters.findLastIndex(isKept) + 1)
    .join('');
}

export function withoutPrefix(text: string, prefix: string): string {
  return text.startsWith(prefix) ? text.slice(prefix.length) : text;
}

export function withoutSuffix(text: string, suffix: string): string {
  return text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text;
}
