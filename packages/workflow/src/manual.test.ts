import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { support } from './spec/support.ts';
import { read, yaml } from './workflow.fixture.ts';

const manual = readFileSync(new URL('../../../docs/workflows.md', import.meta.url), 'utf8');
const between = (start: string, end: string) => manual.split(start)[1]?.split(end)[0] ?? '';

test("the manual's example is valid", async () => {
  expect((await read(yaml(between('```yaml', '```')))).problems).toEqual([]);
});

test('the manual names every refused field', () => {
  const section = between('## Refused', '## ');
  expect(
    Object.values(support)
      .flat()
      .filter((field) => !section.includes(`\`${field}\``)),
  ).toEqual([]);
});
