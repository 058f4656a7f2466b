import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder, start } from '../../harness/belay.fixture.ts';
import { root } from '../../harness/paths.ts';

/** Runs the import check on a package `workflow` with these source files. */
async function check(sources: Record<string, string>) {
  const cwd = join(scratchFolder(), 'packages/workflow');
  const dependencies = { '@belay/core': '*', '@belay/runner': '*' };
  const files = { '../package.json': JSON.stringify({ name: '@belay/workflow', dependencies }), ...sources };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, 'src', name)), { recursive: true });
    writeFileSync(join(cwd, 'src', name), text);
  }
  return start(process.execPath, [join(root, 'scripts/check-imports.js'), '.'], { cwd }).ended;
}

test('imports that flow one way pass, also when two lead to one file', async () => {
  const files = {
    'a.ts': "import './b.ts'; import './c.ts';",
    'b.ts': "import './c.ts';",
    'c.ts': "import '@belay/core';",
  };
  expect(await check(files)).toMatchObject({ status: 0, stderr: '' });
});

test('each import that breaks a rule is named', async () => {
  const { status, stderr } = await check({
    'a.ts': "import '@belay/runner'; import 'zod'; import 'node:fs'; import '../../core/src/index.ts';",
  });
  expect([status, ...stderr.trimEnd().split('\n')]).toEqual([
    1,
    "src/a.ts: '@belay/runner' goes against the direction of imports",
    "src/a.ts: 'zod' is not declared in package.json",
    "src/a.ts: 'node:fs' is I/O in a pure package",
    "src/a.ts: '../../core/src/index.ts' reaches outside its project",
  ]);
});

test("a test's page of the manual and its control plane must be among its Nx inputs", async () => {
  const { status, stderr } = await check({
    'a.cluster.test.ts': `read('${'../'.repeat(3)}docs/fields.md');`,
  });
  expect([status, ...stderr.trimEnd().split('\n')]).toEqual([
    1,
    "src/a.cluster.test.ts: needs 'fields.md' in nx.targets.test.inputs of package.json",
    "src/a.cluster.test.ts: needs 'controlPlane' in nx.targets.test.inputs of package.json",
  ]);
});

test('a circle is refused, whichever form of import closes it', async () => {
  const forms = {
    value: "import { B } from './b.ts';",
    type: "import type { B } from './b.ts';",
    export: "export type { B } from './b.ts';",
    inline: "type A = import('./b.ts').B;",
    dynamic: "await import('./b.ts');",
  };
  const files = Object.entries(forms).flatMap(([folder, text]) => [
    [`${folder}/a.ts`, text],
    [`${folder}/b.ts`, "import type { C } from './deep/c.ts';"],
    [`${folder}/deep/c.ts`, "import type { A } from '../a.ts';"],
  ]);
  const { status, stderr } = await check(Object.fromEntries(files));
  expect(status).toBe(1);
  expect(stderr.trimEnd().split('\n').toSorted()).toEqual(
    Object.keys(forms)
      .toSorted()
      .map(
        (folder) =>
          `import circle: ${['a', 'b', 'deep/c', 'a'].map((name) => `src/${folder}/${name}.ts`).join(' -> ')}`,
      ),
  );
});
