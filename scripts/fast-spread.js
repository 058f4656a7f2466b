import { parseAst } from 'rolldown/parseAst';

/**
 * On Node 20, `{ ...a, b }` makes a new hidden class each time that it runs. That takes over ten times as long as
 * `{ ...null, ...a, b }`, and costs half a kilobyte for as long as the object lives. This plugin writes the second form,
 * after the minifier, which would take it out.
 */
export const fastSpread = {
  name: 'fast-spread',
  generateBundle(_options, files) {
    for (const chunk of Object.values(files).filter(({ type }) => type === 'chunk')) {
      const starts = leadingSpreads(parseAst(chunk.code)).toSorted((a, b) => a - b);
      const { code } = chunk;
      chunk.code = [0, ...starts].map((start, index) => code.slice(start, starts[index])).join('...null,');
    }
  },
};

function leadingSpreads(node, starts = []) {
  if (typeof node !== 'object' || node === null) return starts;
  const [first, second] = node.type === 'ObjectExpression' ? node.properties : [];
  if (first?.type === 'SpreadElement' && second) starts.push(first.start);
  for (const child of Object.values(node)) leadingSpreads(child, starts);
  return starts;
}
