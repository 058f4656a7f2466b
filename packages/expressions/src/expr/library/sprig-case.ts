// Sprig's changes of case, and its ways to cut and wrap a text.
import { asBytes, fromBytes } from '../../bytes.ts';
import { takes, type Call, type Library } from '../call.ts';
import { joined } from '../print.ts';
import { lowerCase, onText, upperCase } from './strings.ts';

export const sprigCase: Library = {
  upper: onText(upperCase),
  lower: onText(lowerCase),
  // Beyond ASCII, only white space ends a word.
  title: onText((text) => text.replace(/(?<=^|[^\w\P{ASCII}]|\p{White_Space})\p{L}/gu, upperCase)),
  untitle: onText((text) => text.replace(/(?<!\P{White_Space})\P{White_Space}/gu, lowerCase)),
  swapcase: onText(swapped, 1),
  initials: onText((text) => text.replace(/(\P{White_Space})\P{White_Space}*|\p{White_Space}+/gu, '$1')),
  snakecase: onText((text) => separated(text, '_'), 1),
  kebabcase: onText((text) => separated(text, '-'), 1),
  camelcase: onText(capitalized, 1),
  abbrev: takes(2, (call) => fromBytes(abbreviated(asBytes(call.text(1)), 0, call.integer(0)))),
  abbrevboth: takes(3, (call) => {
    const [start, width, text] = [call.integer(0), call.integer(1), call.text(2)];
    return start > 0 && width < 7 ? text : fromBytes(abbreviated(asBytes(text), start, width));
  }),
  wrap: takes(2, (call) => joined(linesOf(call, call.text(1), false), '\n', call.budget)),
  wrapWith: takes(3, (call) => joined(linesOf(call, call.text(2), true), call.text(1) || '\n', call.budget)),
};

function swapped(text: string): string {
  return text.replace(/(\p{Ll}+)|[\p{Lu}\p{Lt}]+/gu, (run, isLower) =>
    isLower ? upperCase(run) : lowerCase(run),
  );
}

const lower = String.raw`[^\P{L}\p{Lu}\p{Script=Han}]`;
/** A number starts a word if lower-case letters follow it, as in `http2xx`, and otherwise ends the one before. */
const word = new RegExp(
  [
    String.raw`([-_\s]+|\p{P}+)`,
    String.raw`\p{N}+(?:${lower}|\p{N})*`,
    String.raw`(?:\p{Lu}?${lower}+|\p{Lu}+(?!${lower})|[^-_\s\p{P}\p{N}\p{Lu}](?:[^\s\p{P}\p{N}\p{L}]|\p{Script=Han})*)(?:\p{N}+(?!\p{N}|${lower}))?`,
  ].join('|'),
  'gu',
);

function separated(text: string, connector: string): string {
  let followsWord = false;
  return text.replace(word, (found, gap?: string) => {
    const before = followsWord && gap === undefined ? connector : '';
    followsWord = gap === undefined;
    return before + (/^[-_\s]/.test(found) ? connector.repeat(found.length) : lowerCase(found));
  });
}

/** Each word loses one connector before it, unless it is the first. Capitals that start a word become one. */
function capitalized(text: string): string {
  const start = Math.max(text.search(/[^-_\s]/), 0);
  const words = text
    .slice(start)
    .replace(
      /[-_\s]?(\p{Lu}+|[^-_\s])([^-_\s]*)/gu,
      (_, head: string, rest: string) => lowerCase(head).replace(/./u, upperCase) + rest,
    );
  return text.slice(0, start) + words;
}

/** At most `width` characters that show the one at `wanted`, with `...` for what is left out. */
function abbreviated(text: string, wanted: number, width: number): string {
  if (width < 4 || text.length <= width) return text;
  const room = width - 3;
  const start = Math.min(wanted, text.length - room);
  if (start <= 4) return `${text.slice(0, room)}...`;
  return `...${abbreviated(text.slice(start), 0, room)}`;
}

/** Lines of at most as many bytes as the first argument says. */
function linesOf(call: Call, text: string, breaksWords: boolean): string[] {
  const [bytes, width] = [asBytes(text), Math.max(call.integer(0), 1)];
  call.budget.spend(bytes.length / 8);
  const lines: string[] = [];
  let start = 0;
  while (bytes.length - start > width) {
    call.budget.spend(1);
    if (bytes[start] === ' ') {
      start++;
      continue;
    }
    const within = bytes.slice(start, start + width + 1).lastIndexOf(' ');
    const end =
      within >= 0 ? start + within : breaksWords ? start + width : bytes.indexOf(' ', start + width);
    if (end < 0) break;
    lines.push(bytes.slice(start, end));
    start = bytes[end] === ' ' ? end + 1 : end;
  }
  return [...lines, bytes.slice(start)].map(fromBytes);
}
