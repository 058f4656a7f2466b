import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { belay, exec, medians, type Bench, type Comparison } from './measure.ts';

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

type Shape = keyof typeof shapes;

/** Each step creates a ConfigMap and waits on a field of it. */
async function writeWorkflow({ folder }: Bench, shape: Shape, size: number): Promise<string> {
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

export async function* againstKubectl(bench: Bench): AsyncGenerator<Comparison> {
  const size = 50;
  const workflow = await writeWorkflow(bench, 'chain of steps', size);
  const file = join(bench.folder, 'object.yaml');
  let made = 0;
  const loop = async (): Promise<void> => {
    for (let index = 0; index < size; index++) {
      const name = `loop-${made++}`;
      await writeFile(file, `---\n${manifest(name)}`);
      await exec(bench, bench.kubectl, ['create', '-f', file]);
      await exec(bench, bench.kubectl, ['wait', `configmap/${name}`, '--for=jsonpath={.data.state}=ready']);
    }
  };
  const [slow = NaN, fast = NaN] = await medians(rounds, loop, () => belay(bench, ['run', workflow]));
  yield {
    title: `${size} sequential create-and-wait steps`,
    first: { label: 'kubectl', milliseconds: slow },
    second: { label: 'belay', milliseconds: fast },
    target: { atLeast: 10 },
  };
}

export async function* growth(bench: Bench): AsyncGenerator<Comparison> {
  for (const shape of ['chain of steps', 'chain of DAG tasks', 'fan-out of steps'] as const) {
    const files = [await writeWorkflow(bench, shape, 5000), await writeWorkflow(bench, shape, 500)];
    const [large = NaN, small = NaN] = await medians(
      rounds,
      ...files.map((file) => () => belay(bench, ['run', file])),
    );
    yield {
      title: `A ${shape}`,
      first: { label: '5,000 in', milliseconds: large },
      second: { label: '500 in', milliseconds: small },
      target: { atMost: 12 },
    };
  }
}

export async function* help(bench: Bench): AsyncGenerator<Comparison> {
  const empty = join(bench.folder, 'empty.js');
  await writeFile(empty, '');
  const [ours = NaN, bare = NaN] = await medians(
    41,
    () => belay(bench, ['--help']),
    () => exec(bench, process.execPath, [empty]),
  );
  yield {
    title: 'Start-up',
    first: { label: 'belay --help', milliseconds: ours },
    second: { label: 'an empty Node program', milliseconds: bare },
    target: { atMost: 2 },
  };
}
