import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { belay, exec, medians, type BenchmarkContext } from './measure.ts';
import { timeRatio, type Result } from './results.ts';

const rounds = 3;

const manifest = (name: string): string =>
  `{apiVersion: v1, kind: ConfigMap, metadata: {name: "${name}"}, data: {state: ready}}`;

/** How each shape of workflow opens the call of one step. */
const shapes = {
  'chain of steps': (index: number): string => `        - - name: s${index}`,
  'fan-out of steps': (index: number): string => `        ${index === 0 ? '-' : ' '} - name: s${index}`,
  'chain of DAG tasks': (index: number): string =>
    `          - name: s${index}${index === 0 ? '' : `\n            depends: s${index - 1}`}`,
} as const;

type WorkflowShape = keyof typeof shapes;

/** Each step creates a ConfigMap and waits on a field of it. */
async function writeWorkflow(
  { folder }: BenchmarkContext,
  shape: WorkflowShape,
  size: number,
): Promise<string> {
  const calls = Array.from(
    { length: size },
    (_, index) => `${shapes[shape](index)}
            template: create
            arguments: {parameters: [{name: index, value: "${index}"}]}`,
  );
  const path = join(folder, `${shape}-${size}.yaml`);
  await writeFile(
    path,
    `apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {generateName: bench-}
spec:
  entrypoint: main
  templates:
    - name: create
      inputs: {parameters: [{name: index}]}
      resource:
        action: create
        successCondition: data.state == ready
        manifest: |
          ${manifest('{{workflow.name}}-{{inputs.parameters.index}}')}
    - name: main
      ${shape.includes('DAG') ? 'dag:\n        tasks:' : 'steps:'}
${calls.join('\n')}
`,
  );
  return path;
}

export async function* againstKubectl(context: BenchmarkContext): AsyncGenerator<Result> {
  const size = 50;
  const workflow = await writeWorkflow(context, 'chain of steps', size);
  const file = join(context.folder, 'object.yaml');
  let made = 0;
  const loop = async (): Promise<void> => {
    for (let index = 0; index < size; index++) {
      const name = `loop-${made++}`;
      await writeFile(file, `---\n${manifest(name)}`);
      await exec(context, context.kubectl, ['create', '-f', file]);
      await exec(context, context.kubectl, [
        'wait',
        `configmap/${name}`,
        '--for=jsonpath={.data.state}=ready',
      ]);
    }
  };
  const [slow = NaN, fast = NaN] = await medians(rounds, loop, () => belay(context, ['run', workflow]));
  yield timeRatio(`${size} sequential create-and-wait steps`, ['kubectl', slow], ['belay', fast], {
    atLeast: 10,
  });
}

export async function* growth(context: BenchmarkContext): AsyncGenerator<Result> {
  for (const shape of ['chain of steps', 'chain of DAG tasks', 'fan-out of steps'] as const) {
    const files = [await writeWorkflow(context, shape, 5000), await writeWorkflow(context, shape, 500)];
    const [large = NaN, small = NaN] = await medians(
      rounds,
      ...files.map((file) => () => belay(context, ['run', file])),
    );
    yield timeRatio(`A ${shape}`, ['5,000 in', large], ['500 in', small], { atMost: 12 });
  }
}

export async function* help(context: BenchmarkContext): AsyncGenerator<Result> {
  const empty = join(context.folder, 'empty.js');
  await writeFile(empty, '');
  const [ours = NaN, bare = NaN] = await medians(
    41,
    () => belay(context, ['--help']),
    () => exec(context, process.execPath, [empty]),
  );
  yield timeRatio('Start-up', ['belay --help', ours], ['an empty Node program', bare], { atMost: 2 });
}
