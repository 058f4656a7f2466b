import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { helmMajors } from '../harness/helm.ts';
import { belay, exec, medians, starterChart, withHelm, type BenchmarkContext } from './measure.ts';
import { timeRatio, type Result } from './results.ts';

const releases = 30;

/** Plain Helm has installed the releases, and the plan changes every third. */
export async function* diff(base: BenchmarkContext): AsyncGenerator<Result> {
  for (const major of helmMajors) {
    const context = await withHelm(base, major);
    const chart = await starterChart(context);
    const components = Array.from({ length: releases }, (_, index) => ({
      name: `diff-${major}-${index}`,
      chart,
      helmArgs: [`--set=image.tag=${index % 3 === 0 ? 'new' : 'old'}`],
    }));
    for (const { name } of components)
      await exec(context, 'helm', ['install', name, chart, '--set=image.tag=old']);
    const plan = join(context.folder, 'plan.yaml');
    await writeFile(plan, JSON.stringify({ apiVersion: 'belay/v1', kind: 'UpgradePlan', components }));

    const [theirs = NaN, ours = NaN] = await medians(
      3,
      async () => {
        for (const { name, helmArgs } of components)
          await exec(context, 'helm', ['upgrade', name, chart, '--dry-run=server', ...helmArgs]);
      },
      async () => {
        const changed = (await belay(context, ['diff', '--plan', plan])).match(/^=== change /gm)?.length;
        if (changed !== releases / 3) throw new Error(`the diff showed ${changed ?? 0} changes`);
      },
    );
    yield timeRatio(
      `${releases} releases with Helm ${major}`,
      ['dry runs in a loop', theirs],
      ['belay diff', ours],
      { atLeast: 2 },
    );
  }
}
