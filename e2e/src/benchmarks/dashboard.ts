import { sleep } from '@belay/core';
import type { Locator, Page } from 'playwright-core';
import { launchController } from '../harness/controller.ts';
import { inBulk, openStage, type Stage } from '../harness/stage.ts';
import { openBrowser } from '../harness/browser.ts';
import { medians, timeOf, type Bench, type Result } from './measure.ts';
import { creating, finishedWorkflow, workflow } from './specs.ts';

export async function* dashboard({ sandbox }: Bench): AsyncGenerator<Result> {
  using stage = await openStage(sandbox.kubeconfig);
  await using controller = await launchController(stage.kubeconfig);
  await using browser = await openBrowser();
  const page = await browser.newPage();
  await page.goto(controller.address);
  await page.getByLabel('token').fill(await stage.kubectl('create token default'));
  await page.keyboard.press('Enter');
  await page.getByText('No workflows').waitFor();
  const open = async (view: string, drawn: Locator): Promise<void> => {
    await page.goto('about:blank');
    await page.goto(`${controller.address}/#/workflows/default${view}`);
    await drawn.waitFor({ state: 'attached' });
    await page.evaluate('new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))');
  };

  await stage.client.create(
    stage.workflows,
    workflow('wide', { size: 1000, atOnce: true, step: creating('waiting') }),
  );
  const draw = (): Promise<void> => open('/wide', page.locator('.step.busy').nth(1000));
  await draw();
  await sleep(3000);
  const [drawn = NaN] = await medians(5, draw);
  yield {
    title: 'Milliseconds to load the page and draw 1,000 steps',
    count: drawn,
    target: { atMost: 2000 },
  };
  yield {
    title: 'The longest wait for a frame as they end, in milliseconds',
    count: await longestFrame(stage, page),
    target: { atMost: 200 },
  };

  await inBulk(4999, (index) => stage.client.create(stage.workflows, finishedWorkflow(`old-${index}`)));
  const [listed = NaN] = await medians(5, () => open('', page.getByText('4,950 older')));
  yield {
    title: 'Milliseconds to load the first page of 5,000 workflows',
    count: listed,
    target: { atMost: 2000 },
  };
  const turned = await timeOf(async () => {
    await page.getByRole('link', { name: 'Older' }).click();
    await page.getByText('4,900 older').waitFor();
  });
  yield { title: 'Milliseconds to turn to the next', count: turned, target: { atMost: 2000 } };
}

/** While the steps end, about 50 a second. */
async function longestFrame({ client, configMaps }: Stage, page: Page): Promise<number> {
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
