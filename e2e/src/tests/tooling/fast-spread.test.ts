import { expect, test } from 'vitest';
import { fastSpread } from '../../../../scripts/fast-spread.js';

test.for([
  ['x={...a,b:{...c,d}}', 'x={...null,...a,b:{...null,...c,d}}'],
  ['x=["é😀{...a,b}",{...a,b}]', 'x=["é😀{...a,b}",{...null,...a,b}]'],
  ['x={...a};y={b,...a};({...rest}=x)', 'x={...a};y={b,...a};({...rest}=x)'],
])('%s becomes %s', ([code, expected]) => {
  const chunk = { type: 'chunk', code };
  fastSpread.generateBundle({}, { chunk });
  expect(chunk.code).toBe(expected);
});
