import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { belay, medians, type BenchmarkContext } from './measure.ts';
import { timeRatio, type Result } from './results.ts';

const steps = Array.from({ length: 20 }, (_, index) => `step-${index}`);

/** Containers and resource steps take turns, and each is given the output of the one before. */
const workflow = `
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: chain}
spec:
  entrypoint: main
  arguments: {parameters: [{name: team}]}
  templates:
    - name: create
      inputs: {parameters: [{name: in}]}
      outputs: {parameters: [{name: out, valueFrom: {jsonPath: '{.status.id}'}}]}
      resource:
        action: create
        successCondition: status.phase == Ready
        manifest: |
          apiVersion: example.com/v1
          kind: Widget
          metadata: {generateName: widget-}
          spec: {after: '{{inputs.parameters.in}}'}
    - name: run
      inputs: {parameters: [{name: in}]}
      outputs: {parameters: [{name: out, valueFrom: {path: /out}}]}
      container: {image: busybox, command: [echo, '{{inputs.parameters.in}}']}
    - name: main
      steps:
${steps
  .map((name, index) => {
    const value =
      index === 0 ? 'workflow.parameters.team' : `steps.${steps[index - 1]}.outputs.parameters.out`;
    const call = `template: ${index % 2 === 0 ? 'create' : 'run'}, arguments: {parameters: [{name: in, value: '{{${value}}}'}]}`;
    return `        - - {name: ${name}, ${call}}`;
  })
  .join('\n')}
`;

/** No two tests have the same parameters or the same outputs. */
function testsOf(count: number): string {
  const tests = Array.from(
    { length: count },
    (_, index) => `
  - name: team ${index}
    parameters: {team: team-${index}}
    stubs:
      - {step: step-0, states: [{object: {status: {phase: New}}}, {after: 1m, object: {status: {phase: Ready, id: a}}}]}
      - {template: run, takes: 1m, outputs: {out: ran-${index}}}
      - {template: create, outputs: {out: made-${index}}}
    expect:
      duration: 11m
      steps:
        - {step: step-0, manifest: {spec: {after: team-${index}}}}
        - {step: step-19, command: [echo, made-${index}]}`,
  );
  return `apiVersion: belay/v1\nkind: WorkflowTest\nfiles: [chain.yaml]\ntests:${tests.join('')}\n`;
}

export async function* manyTests(context: BenchmarkContext): AsyncGenerator<Result> {
  await writeFile(join(context.folder, 'chain.yaml'), workflow);
  const runs = [];
  for (const count of [500, 1]) {
    const file = join(context.folder, `${count}.test.yaml`);
    await writeFile(file, testsOf(count));
    runs.push(() => belay(context, ['test', file]));
  }
  const [many = NaN, one = NaN] = await medians(5, ...runs);
  yield timeRatio('Tests of a 20-step workflow', ['500 in', many], ['one in', one], { atMost: 10 });
}
