import { sleep } from '@belay/core';
import type { Locator, Page } from 'playwright-core';
import { openBrowser } from '../harness/browser.ts';
import { startController } from '../harness/controller.ts';
import { forEachIndex, prepareWorkflowCluster, type WorkflowCluster } from '../harness/workflow-cluster.ts';
import { medians, timeOf, type BenchmarkContext } from './measure.ts';
import { figure, type Result } from './results.ts';
import { creating, finishedWorkflow, workflow } from './specs.ts';

export async function* dashboard({ sandbox }: BenchmarkContext): AsyncGenerator<Result> {
  using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
  await using controller = await startController(cluster.kubeconfig);
  await using browser = await openBrowser();
  const page = await browser.newPage();
  await page.goto(controller.address);
  await page.getByLabel('token').fill(await cluster.kubectl('create token default'));
  await page.keyboard.press('Enter');
  await page.getByText('No workflows').waitFor();
  const open = async (view: string, drawn: Locator): Promise<void> => {
    await page.goto('about:blank');
    await page.goto(`${controller.address}/#/workflows/default${view}`);
    await drawn.waitFor({ state: 'attached' });
    await page.evaluate('new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))');
  };

  await cluster.client.create(
    cluster.workflows,
    workflow('wide', { size: 1000, atOnce: true, step: creating('waiting') }),
  );
  const draw = (): Promise<void> => open('/wide', page.locator('.step.busy').nth(1000));
  await draw();
  await sleep(3000);
  const [drawn = NaN] = await medians(5, draw);
  yield figure('Milliseconds to load the page and draw 1,000 steps', drawn, { atMost: 2000 });
  const longest = await longestFrame(cluster, page);
  yield figure('The longest wait for a frame as they end, in milliseconds', longest, { atMost: 200 });

  await forEachIndex(4999, (index) =>
    cluster.client.create(cluster.workflows, finishedWorkflow(`old-${index}`)),
  );
  const [listed = NaN] = await medians(5, () => open('', page.getByText('4,950 older')));
  yield figure('Milliseconds to load the first page of 5,000 workflows', listed, { atMost: 2000 });
  const turned = await timeOf(async () => {
    await page.getByRole('link', { name: 'Older' }).click();
    await page.getByText('4,900 older').waitFor();
  });
  yield figure('Milliseconds to turn to the next', turned, { atMost: 2000 });
}

/** The longest time between two frames while the steps end, about 50 a second. */
async function longestFrame({ client, configMaps }: WorkflowCluster, page: Page): Promise<number> {
  const longest = page.evaluate(`(async () => {
    let [last, longest] = [performance.now(), 0];
    while (document.querySelector('.step.busy')) {
      await new Promise(requestAnimationFrame);
      [last, longest] = [performance.now(), Math.max(longest, performance.now() - last)];
    }
    return longest;
  })()`);
  for (let index = 0; index < 1000; index++)
    await Promise.all([
      client.patch({ ...configMaps, name: `wide-${index}` }, 'merge', { data: { state: 'ready' } }),
      sleep(20),
    ]);
  return Number(await longest);
}
