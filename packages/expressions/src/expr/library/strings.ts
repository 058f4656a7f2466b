import type { Budget } from '../../budget.ts';
import { asBytes } from '../../bytes.ts';
import { failure } from '../../errors.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
import { joined } from '../print.ts';
import type { Value } from '../values.ts';

/** What Go takes for it. */
export const whiteSpace =
  '\t\n\v\f\r \u0085\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u2028\u2029\u202F\u205F\u3000';

export const strings: Library = {
  trim: takes([1, 2], (call) => trimmed(call.text(0), call.text(1, whiteSpace), call.budget)),
  trimPrefix: takes([1, 2], (call) => withoutPrefix(call.text(0), call.text(1, ' '))),
  trimSuffix: takes([1, 2], (call) => withoutSuffix(call.text(0), call.text(1, ' '))),
  upper: onText(upperCase),
  lower: onText(lowerCase),
  split: takes([2, 3], (call) => split(call, '')),
  splitAfter: takes([2, 3], (call) => split(call, call.text(1))),
  replace: takes([3, 4], (call) => {
    const count = call.has(3) ? call.integer(3) : -1;
    return replaced(call.text(0), [call.text(1), call.text(2)], call.budget, count);
  }),
  repeat: takes(2, (call) => repeated(call.text(0), call.integer(1), call.budget)),
  indexOf: takes(2, (call) => BigInt(asBytes(call.text(0)).indexOf(asBytes(call.text(1))))),
  lastIndexOf: takes(2, (call) => {
    call.budget.spend((call.text(0).length * call.text(1).length) / 1000);
    return BigInt(asBytes(call.text(0)).lastIndexOf(asBytes(call.text(1))));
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

export function trimmed(text: string, unwanted: string, budget: Budget): string {
  const set = new Set(unwanted);
  const widthOf = (...candidates: string[]): number => candidates.find((each) => set.has(each))?.length ?? 0;
  let [start, end] = [0, text.length];
  // A character is one or two UTF-16 units.
  for (let width; (width = widthOf(text.charAt(start), text.slice(start, start + 2)));) start += width;
  for (let width; end > start && (width = widthOf(text.charAt(end - 1), text.slice(end - 2, end)));)
    end -= width;
  budget.spend((unwanted.length + text.length - (end - start)) / 4);
  return text.slice(start, end);
}

/** At most `count` times, unless that is negative. An empty text is found before each character, and at the end. */
export function replaced(
  text: string,
  [old, fresh]: readonly [string, string],
  budget: Budget,
  count = -1,
): string {
  const pieces = old === '' ? ['', ...charactersOf(text, budget), ''] : piecesOf(text, old, -1, budget);
  const changed = count < 0 ? pieces.length : count + 1;
  return [joined(pieces.slice(0, changed), fresh, budget), ...pieces.slice(changed)].join(old);
}

export function upperCase(text: string): string {
  return byCharacter(text, (part) => part.toUpperCase());
}

export function lowerCase(text: string): string {
  return byCharacter(text, (part) => part.toLowerCase());
}

/** Go changes one character into one, whatever its neighbours: ß stays, and Σ is always σ. */
function byCharacter(text: string, change: (text: string) => string): string {
  const whole = change(text);
  if (whole.length === text.length && !text.includes('Σ')) return whole;
  return text.replace(/(\p{ASCII}+)|[^]/gu, (part, isAscii) => {
    const changed = change(part);
    return isAscii || changed.length === part.length ? changed : part;
  });
}

export function onText(change: (text: string) => Value, stepsPerCharacter = 1 / 8): Builtin {
  return takes(1, (call) => {
    call.budget.spend(call.text(0).length * stepsPerCharacter);
    return change(call.text(0));
  });
}

export function withoutPrefix(text: string, prefix: string): string {
  return text.startsWith(prefix) ? text.slice(prefix.length) : text;
}

export function withoutSuffix(text: string, suffix: string): string {
  return text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text;
}
