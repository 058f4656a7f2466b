import { RE2JS, type Matcher } from 're2js';
import { matches, patternFor, spendOnPass } from '../../pattern.ts';
import { takes, type Call, type Library } from '../call.ts';
import { joined } from '../print.ts';

const plain: Library = {
  regexMatch: takes(2, (call) => matches(call.text(1), call.text(0), call.budget)),
  regexFind: takes(2, (call) => scan(call, 1, wholeMatch).found[0] ?? ''),
  regexFindAll: takes(3, (call) => scan(call, call.integer(2), wholeMatch).found),
  regexSplit: takes(3, (call) => {
    const count = call.integer(2);
    if (count === 0) return [];
    const first = scan(call, 1, wholeMatch);
    const startsEmpty = first.found[0] === '' && first.between[0] === '';
    const { between, found } = scan(call, count < 0 || startsEmpty ? count : count - 1, wholeMatch);
    // An empty match at either end of the text splits nothing off.
    return between.filter(
      (piece, index) =>
        piece !== '' || (index === 0 ? found[0] : index === found.length ? found.at(-1) : '-') !== '',
    );
  }),
  regexReplaceAll: takes(3, (call) => replaced(call, (match) => expanded(call, match))),
  regexReplaceAllLiteral: takes(3, (call) => replaced(call, () => call.text(2))),
};

export const sprigPatterns: Library = {
  ...plain,
  ...Object.fromEntries(
    Object.entries(plain).map(([name, builtin]) => [name.replace('regex', 'mustRegex'), builtin]),
  ),
  regexQuoteMeta: takes(1, (call) => RE2JS.quote(call.text(0))),
};

function wholeMatch(match: Matcher): string {
  return match.group() ?? '';
}

/** Up to `count` matches of the first argument in the second, and the texts around them. Negative is all. */
function scan(
  call: Call,
  count: number,
  describe: (match: Matcher) => string,
): { found: string[]; between: string[] } {
  const text = call.text(1);
  const pattern = patternFor(call.text(0), text, call.budget);
  const match = pattern.matcher(text);
  const found: string[] = [];
  const between: string[] = [];
  let read = 0;
  while (found.length !== count && match.find()) {
    // Finding one match can take a pass over all the rest, though it seldom does.
    spendOnPass(pattern, 64 + (text.length - read) / 16, call.budget);
    if (match.end() === read && found.length > 0) continue;
    between.push(text.slice(read, match.start()));
    found.push(describe(match));
    read = match.end();
  }
  return { found, between: [...between, text.slice(read)] };
}

function replaced(call: Call, replacement: (match: Matcher) => string): string {
  const { found, between } = scan(call, -1, replacement);
  const pieces = between.map((piece, index) => piece + (found[index] ?? ''));
  return joined(pieces, '', call.budget);
}

/** Go reads `$1x` as the group named 1x, and a group that is not there as nothing. */
function expanded(call: Call, match: Matcher): string {
  const named = new Map(Object.entries(match.getNamedGroups()));
  const pieces = call.text(2).split(/\$(\$|\w+|\{\w+\})/);
  call.budget.spend(pieces.length + call.text(2).length / 32);
  const texts = pieces.map((piece, index) => {
    if (index % 2 === 0 || piece === '$') return piece;
    const name = piece.replace(/[{}]/g, '');
    const isNumbered = /^\d+$/.test(name) && Number(name) <= match.groupCount();
    return (isNumbered ? match.group(Number(name)) : named.get(name)) ?? '';
  });
  return joined(texts, '', call.budget);
}
