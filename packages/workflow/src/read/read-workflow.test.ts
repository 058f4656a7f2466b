import { errorAt } from '@belay/core';
import { describe, expect, test } from 'vitest';
import { documentOf, read, yaml } from '../workflow.fixture.ts';

const body = 'resource: {action: get, manifest: ok}';
const template = (fields: string) => `templates: [{name: main, ${fields}}]`;
const step = (fields: string) => template(`steps: [[{name: a, ${fields}}]]`);
const tasks = (...each: string[]) =>
  template(`dag: {tasks: [${each.map((task) => `{${task}}`).join(', ')}]}`);
const manifest = (text: string) => template(`resource: {action: get, manifest: '${text}'}`);
const echo = (value: string) => `template: echo, arguments: {parameters: [{name: text, value: '${value}'}]}`;
const output = (fields: string) => template(`${body}, outputs: {parameters: [{name: out, ${fields}}]}`);
const memoize = 'memoize: {key: a_b, cache: {configMap: {name: c}}}';
const spec = (fields: string) => `{entrypoint: ok, ${fields}}`;

/** Paths are given from the first template where they start with a dot. */
async function onlyError(text: string): Promise<string> {
  const { workflow, errors } = await read(documentOf(text));
  expect(workflow).toBeUndefined();
  expect(errors).toHaveLength(1);
  return errors.join().replace('spec.templates[0]', '');
}

describe('one mistake gives one error, at its place', () => {
  test.each([
    [spec('onExitt: ok'), "spec.onExitt: unknown field 'onExitt'. Did you mean 'onExit'?"],
    [
      step('template: ok, withItem: [1]'),
      ".steps[0][0].withItem: unknown field 'withItem'. Did you mean 'withItems'?",
    ],
    [
      template('resource: {action: get, sucessCondition: a}'),
      ".resource.sucessCondition: unknown field 'sucessCondition'. Did you mean 'successCondition'?",
    ],
    [spec('constructor: 1'), "spec.constructor: unknown field 'constructor'"],
    [spec('__proto__: {parallelism: 1}'), "spec.__proto__: unknown field '__proto__'"],
    [template('steps: [{name: a, template: ok}]'), '.steps[0]: must be a list of steps'],
    [template('resource: {manifest: ok}'), '.resource.action: is required'],
    [template('resource: {action: get, flags: [1]}'), '.resource.flags[0]: must be text, not a number'],
    [
      spec('arguments: {parameters: [{name: a, value: {b: c}}]}'),
      'spec.arguments.parameters[0].value: must be text',
    ],
    [spec('parallelism: -1'), 'spec.parallelism: must be at least 0'],
    [spec('parallelism: 0'), 'spec.parallelism: is 0, so nothing would ever start'],
    ['entrypoint:', 'spec.entrypoint: is required'],
    ['entrypoint: ecko', "spec.entrypoint: template 'ecko' undefined. Did you mean 'echo'?"],
    [spec('onExit: toString'), "spec.onExit: template 'toString' undefined"],
    [step('template: constructor'), ".steps[0][0].template: template 'constructor' undefined"],
    [
      step('template: ok, hooks: {exit: {template: gone}}'),
      ".steps[0][0].hooks.exit.template: template 'gone' undefined",
    ],
    [
      step('template: ok, onExit: ok, hooks: {exit: {template: ok}}'),
      '.steps[0][0].onExit: is the same as hooks.exit',
    ],
    [template('inputs: {}'), ': does nothing'],
    [template(`${body}, suspend: {duration: 1}`), ': has resource and suspend'],
    [spec(`templates: [{name: __proto__, ${body}}]`), ".name: '__proto__' is not a valid name"],
    [tasks('name: __proto__, template: ok'), ".dag.tasks[0].name: '__proto__' is not a valid name"],
    [
      template('steps: [[{name: a, template: ok}], [{name: a, template: ok}]]'),
      ".steps[1][0].name: the name 'a' is not unique",
    ],
    [
      `onExit: ok\n${tasks('name: onExit, template: ok')}`,
      "spec.onExit: would share its node with the task 'onExit'",
    ],

    [tasks(), '.dag.tasks: must have at least one task'],
    [tasks('name: A, template: ok, depends: A'), '.dag.tasks[0].depends: dependency cycle detected: A -> A'],
    [
      tasks('name: A, template: ok, dependencies: [B]', 'name: B, template: ok, dependencies: [A]'),
      '.dag.tasks[0].dependencies: dependency cycle detected: A -> B -> A',
    ],
    [
      tasks('name: build, template: ok', 'name: B, template: ok, depends: biuld'),
      ".dag.tasks[1].depends: dependency 'biuld' not defined. Did you mean 'build'?",
    ],
    [
      tasks('name: A, template: ok', 'name: B, template: ok, depends: A &&'),
      '.dag.tasks[1].depends: expected a task name',
    ],
    [
      tasks('name: A, template: ok', 'name: B, template: ok, depends: A.AllFailed'),
      '.dag.tasks[1].depends: A.AllFailed needs a task with a loop',
    ],
    [
      tasks(
        'name: A, template: ok',
        'name: B, template: ok, depends: A',
        'name: C, template: ok, dependencies: [A]',
      ),
      '.dag.tasks[2].dependencies: cannot use both',
    ],
    [
      tasks('name: A, template: ok, continueOn: {failed: true}', 'name: B, template: ok, depends: A'),
      ".dag.tasks[0].continueOn: cannot use 'continueOn' with 'depends'",
    ],
    [step('template: main'), ': template cycle detected: main -> main'],
    [step('template: ok, onExit: main'), ': template cycle detected: main -> main'],
    [step("template: main, when: ''"), ': template cycle detected: main -> main'],
    [
      tasks('name: A, template: main', 'name: B, template: ok, depends: A.Failed'),
      ': template cycle detected',
    ],

    ['entrypoint: echo', 'spec.entrypoint: inputs.parameters.text was not supplied'],
    [step('template: echo'), '.steps[0][0].template: inputs.parameters.text was not supplied'],
    [
      step('template: echo, arguments: {parameters: [{name: text}]}'),
      ".steps[0][0].arguments.parameters[0]: the argument 'text' has no value",
    ],
    [
      step('template: echo, arguments: {parameters: [{name: text, valueFrom: {}}]}'),
      "the argument 'text' has no value",
    ],
    [
      spec('arguments: {parameters: [{name: env}]}'),
      "spec.arguments.parameters[0]: the parameter 'env' has no value. Pass it with -p env=VALUE.",
    ],
    [
      spec('arguments: {parameters: [{name: env, value: qa, enum: [dev, prod]}]}'),
      'the value must be one of: dev, prod',
    ],
    [
      spec("arguments: {parameters: [{name: a, value: '{{workflow.parameters.a}}'}]}"),
      'spec.arguments.parameters[0]: {{workflow.parameters.a}} refers to itself',
    ],
    [
      template(`${body}, inputs: {parameters: [{name: a, default: '{{inputs.parameters.a}}'}]}`),
      '.inputs.parameters[0]: {{inputs.parameters.a}} refers to itself',
    ],
    [
      spec(
        'arguments: {parameters: [{name: text, value: a}]}, hooks: {exit: {template: echo, arguments: {parameters: [{name: b, value: c}]}}}',
      ),
      'spec.hooks.exit.template: inputs.parameters.text was not supplied',
    ],

    [
      manifest('{{workflow.nmae}}'),
      ".resource.manifest: failed to resolve {{workflow.nmae}}. Did you mean 'workflow.name'",
    ],
    [manifest('{{workflow.parameters.constructor}}'), 'pass it with -p'],
    [manifest('{{inputs.parameters.__proto__}}'), "Add it to this template's inputs"],
    [
      template("resource: {action: get, flags: [a, '{{item.name}}']}"),
      '.resource.flags[1]: failed to resolve {{item.name}}',
    ],
    [
      template(`steps: [[{name: a, template: ok}, {name: b, ${echo('{{steps.a.id}}')}}]]`),
      ".steps[0][1].arguments.parameters[0].value: failed to resolve {{steps.a.id}}: 'a' may not have ended by then",
    ],
    [tasks('name: A, template: ok', `name: B, ${echo('{{tasks.A.id}}')}`), 'Add it to the dependencies'],
    [
      tasks('name: A, template: ok', `name: B, depends: A, ${echo('{{steps.A.id}}')}`),
      'failed to resolve {{steps.A.id}}',
    ],
    [
      tasks(`name: A, ${echo('')}`, `name: B, depends: A, ${echo('{{tasks.A.outputs.parameters.txt}}')}`),
      "Did you mean 'tasks.A.outputs.parameters.text'?",
    ],

    [template(`${body}, timeout: 30`), ".timeout: '30' is not a duration"],
    [template(`${body}, activeDeadlineSeconds: 1m`), ".activeDeadlineSeconds: '1m' is not a whole number"],
    [template('steps: [], timeout: 1m'), '.timeout: is only valid for leaf templates'],
    [template('http: {url: x}'), '.http.url: must start with http'],
    [
      template('dag: {target: B, tasks: [{name: A, template: ok}]}'),
      ".dag.target: target 'B' is not defined",
    ],
    [template('resource: {action: get, manifestFrom: {artifact: {name: a}}}'), "has no input artifact 'a'"],
    [template(`${body}, inputs: {artifacts: [{name: a}]}`), 'inputs.artifacts.a was not supplied'],
    [template(`${body}, ${memoize}`), '.memoize.key: invalid cache key: a_b'],
    [step('template: ok, inline: {suspend: {}}'), 'only one of template, templateRef and inline'],
    [step('template: ok, when: a b == c'), '.steps[0][0].when: '],
    [step('template: ok, withItems: [1], withParam: "[]"'), 'a step has one loop'],
    [step('template: ok, withParam: a'), '.withParam: withParam value could not be parsed as a JSON list'],
    [step('template: ok, withSequence: {count: 1, format: "%s"}'), "'%s' is not a format for one number"],
    [step('template: ok, withSequence: {count: 999999999}'), 'more than the limit of 100000 items'],
    [
      step(`withItems: [{key: 1}], ${echo('{{item.kye}}')}`),
      "failed to resolve {{item.kye}}. Did you mean 'item.key'?",
    ],
    [spec('hooks: {running: {template: ok}}'), 'spec.hooks.running.expression: is required'],
    [spec('synchronization: {semaphores: [{}]}'), 'semaphores[0].configMapKeyRef: is required'],
    [manifest('{{= 1 + }}'), '.resource.manifest: '],
    [manifest('{{=sprig.uper("a")}}'), 'upper'],
    [template('suspend: {duration: 1d}'), ".suspend.duration: '1d' is not a duration"],
    [
      spec('retryStrategy: {retryPolicy: OnFailed}'),
      "spec.retryStrategy.retryPolicy: 'OnFailed' is not a valid RetryPolicy",
    ],
    [
      template(`${body}, retryStrategy: {backoff: {duration: 1, factor: 1.5}}`),
      ".retryStrategy.backoff.factor: '1.5' is not a whole number",
    ],
    [
      output('valueFrom: {jsonPath: a, jqFilter: b}'),
      '.outputs.parameters[0]: needs exactly one of: value, valueFrom.jsonPath, valueFrom.jqFilter',
    ],
    [output('valueFrom: {parameter: a}'), '.outputs.parameters[0]: needs exactly one of'],
  ])('%s', async (text, error) => {
    expect(await onlyError(text)).toContain(error);
  });
});

describe('what Belay does not do is refused by name', () => {
  test.each([
    [
      template(`${body}, inputs: {artifacts: [{name: a, hdfs: {path: k}}]}`),
      ".inputs.artifacts[0].hdfs: 'hdfs'",
    ],
    [template(`${body}, archiveLocation: {plugin: {name: p}}`), ".archiveLocation.plugin: 'plugin'"],
    [template(`${body}, outputs: {result: r}`), ".outputs.result: 'result'"],
    [tasks("name: 'a-{{workflow.name}}', template: ok"), '.dag.tasks[0].name: a name that holds a tag'],
    [
      tasks("name: A, template: ok, depends: '{{workflow.name}}'"),
      '.dag.tasks[0].depends: a dependency that holds a tag',
    ],
    [spec('synchronization: {mutexes: [{name: a, database: true}]}'), "mutexes[0].database: 'database'"],
    [spec('arguments: {parameters: [{name: a, valueFrom: {event: payload.a}}]}'), "valueFrom.event: 'event'"],
  ])('%s', async (text, error) => {
    expect(await onlyError(text)).toContain(`${error} is not supported by Belay`);
  });

  test('another kind', async () => {
    const { errors } = await read(
      yaml('{apiVersion: argoproj.io/v1alpha1, kind: CronWorkflow, spec: {schedules: []}}'),
    );
    expect(errors).toEqual([expect.stringContaining("kind: the kind 'CronWorkflow' is not a Workflow")]);
  });
});

test.each([
  [
    'filler from the argo CLI',
    `{arguments: {}, suspend: false, ${template(`${body}, inputs: {}, outputs: {}, metadata: {}, daemon: false, timeout: '', dag: null`)}}`,
  ],
  ["another tool's tags", manifest('{{ .Values.name }} {{ $labels.pod }} {{- toYaml . }}')],
  [
    'an output of a distant ancestor',
    tasks(
      'name: A, template: ok',
      'name: B, template: ok, depends: A',
      `name: C, depends: B, ${echo('{{tasks.A.status}}')}`,
    ),
  ],
  [
    "a step's handler that uses the workflow's argument",
    `{arguments: {parameters: [{name: text, value: a}]}, ${step('template: ok, onExit: echo')}}`,
  ],
  [
    'recursion that a result can end',
    tasks('name: A, template: ok', 'name: B, template: main, depends: A.Failed'),
  ],
  ['a number among the choices', spec("arguments: {parameters: [{name: size, value: 3, enum: [1, '3']}]}")],
])('%s is accepted without a word', async (_what, text) => {
  const { workflow, problems } = await read(documentOf(text));
  expect(problems).toEqual([]);
  expect(workflow).toBeDefined();
});

test.each([
  [template(`${body}, daemon: true`), '.daemon: has an effect only on a container'],
  [template(`${body}, retryStrategy: {backoff: {factor: 2}}`), '.backoff.duration: is missing'],
  [spec(template(`${body}, ${memoize}`)), '.memoize.key: invalid cache key: a_b'],
  [step(`inline: {${body}, ${memoize}}, when: 'false'`), '.memoize.key: invalid cache key: a_b'],
  [
    template(
      'container: {image: i}, outputs: {artifacts: [{name: a, path: /a, s3: {key: k}}, {name: b, path: /b, s3: {key: k}}]}',
    ),
    ".outputs.artifacts[1]: has the same key as 'a'",
  ],
])('Argo runs %s, so it only gets a warning', async (text, warning) => {
  const { errors, warnings } = await read(documentOf(text));
  expect([errors, warnings]).toEqual([[], [expect.stringContaining(warning)]]);
});

test('a pod field on a template that has no pod gets a warning', async () => {
  const { warnings } = await read(
    documentOf(template('suspend: {}, nodeSelector: {a: b}, sidecars: [{name: s}]')),
  );
  expect(warnings).toEqual([expect.stringContaining("spec.templates[0].sidecars: 'sidecars' has no effect")]);
});

test('an unknown field hides no other problem, and is only a warning when not strict', async () => {
  expect((await read(documentOf('{entrypoint: gone, colour: red}'))).errors).toHaveLength(2);
  const document = documentOf(spec('colour: red'));
  const { workflow, warnings } = await read(document, { strict: false });
  expect(workflow?.spec.entrypoint).toBe('ok');
  expect(warnings).toEqual([expect.stringContaining("spec.colour: unknown field 'colour'")]);
  expect(document).toHaveProperty('spec.colour');
});

test('a linter only warns of a parameter that can still be passed', async () => {
  const { errors, warnings } = await read(documentOf(spec('arguments: {parameters: [{name: env}]}')), {
    aboutToRun: false,
  });
  expect([errors.length, warnings.length]).toEqual([0, 1]);
});

test.each([
  [{}, ['metadata: needs a name or a generateName']],
  [{ name: 'Upper' }, [expect.stringContaining('metadata.name: must be at most 63')]],
  [{ name: 'a'.repeat(64) }, [expect.stringContaining('metadata.name: must be at most 63')]],
  [{ generateName: `${'a'.repeat(70)}-` }, []],
])('the metadata %j', async (metadata, errors) => {
  expect((await read({ ...documentOf('entrypoint: ok'), metadata })).errors).toEqual(errors);
});

test.each([null, 'text', [], {}])('the document %j is no workflow', async (document) => {
  const { workflow, errors } = await read(document);
  expect([workflow, errors.length > 0]).toEqual([undefined, true]);
});

test('a bad tag is placed inside its text', async () => {
  const resource = { action: 'get', manifest: 'a: {{workflow.namespace}}\nb: {{ workflow.names }}' };
  const { problems } = await read(documentOf({ templates: [{ name: 'main', resource }] }));
  expect(problems.map(({ within }) => within)).toEqual([{ line: 2, column: 7 }]);
});

test("a step's own validator is told what is pending, and its problems are placed in the template", async () => {
  const text = template(`
    resource: {action: apply, manifest: '{{workflow.name}}', successCondition: '{{ .Values }}'},
    outputs: {parameters: [{name: fixed, value: a}, {name: read, valueFrom: {jqFilter: .a}}]}`);
  const { errors } = await read(documentOf(text), {
    validators: {
      resource: async ({ action, manifest: written = '', successCondition = '' }, hasTags) =>
        action === 'apply'
          ? [
              errorAt(['manifest'], String(hasTags(written))),
              errorAt(['successCondition'], String(hasTags(successCondition))),
              errorAt(['outputs', 0, 'jqFilter'], 'bad'),
            ]
          : [],
    },
  });
  expect(errors).toEqual([
    'spec.templates[0].resource.manifest: true',
    'spec.templates[0].resource.successCondition: false',
    'spec.templates[0].outputs.parameters[1].valueFrom.jqFilter: bad',
  ]);
});
