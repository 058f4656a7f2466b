import { formatPath, isJsonObject, listAt, parseYaml } from '@belay/core';
import { describe, expect, test } from 'vitest';
import { yaml } from '../workflow.fixture.ts';
import { Coverage, readTestSuite, runTestSuite } from './index.ts';

const stock = listAt(
  yaml(`
  - {name: job, inputs: {parameters: [{name: in, default: none}]}, container: {image: busybox, command: [echo], args: ['{{inputs.parameters.in}}']}}
  - name: widget
    timeout: 10m
    resource:
      action: create
      manifest: '{apiVersion: example.com/v1, kind: Widget, metadata: {generateName: w-}, spec: {size: 2}}'
      successCondition: status.phase == Ready
      failureCondition: status.phase == Broken
    outputs: {parameters: [{name: id, globalName: id, valueFrom: {jsonPath: '{.metadata.name}/{.status.id}'}}]}
  - {name: gate, suspend: {}, outputs: {parameters: [{name: answer, valueFrom: {supplied: {}}}]}}`),
);

function workflowOf(spec: string, withStock = true) {
  const own = Object(yaml(spec));
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { generateName: 'wf-' },
    spec: { entrypoint: 'main', ...own, templates: [...own.templates, ...(withStock ? stock : [])] },
  };
}

const main = (body: string, ...others: string[]) =>
  `{templates: [{name: main, ${body}}, ${others.join(', ')}]}`;

function suiteOf(fields: object) {
  return readTestSuite({ apiVersion: 'belay/v1', kind: 'WorkflowTest', ...fields });
}

function validSuite(fields: object) {
  const { suite, problems } = suiteOf(fields);
  if (suite === undefined) throw new Error(JSON.stringify(problems));
  return suite;
}

/** The failures of one test, as `path: message`. */
async function failures(spec: string, fields: string, others = '') {
  const suite = validSuite({ tests: [{ name: 't', ...Object(yaml(fields)) }] });
  const documents = [workflowOf(spec), ...parseYaml(others).map(({ value }) => value)].filter(isJsonObject);
  const result = await runTestSuite(suite, documents);
  const found = result.tests.flatMap((each) => each.failures);
  expect(result.passed).toBe(found.length === 0);
  return found.map(({ path, message }) => `${formatPath(path).replace(/^tests\[0\]\.?/, '')}: ${message}`);
}

const one = (template: string) => main(`steps: [[{name: a, template: ${template}}]]`);
const two = main('steps: [[{name: a, template: job}], [{name: b, template: job}]]');
const loop = (template: string) =>
  `steps: [[{name: a, template: ${template}, withItems: [x, z.1], arguments: {parameters: [{name: in, value: '{{item}}'}]}}]]`;
const retried = (strategy: string) => `{name: flaky, retryStrategy: ${strategy}, container: {image: i}}`;
const limits = `{apiVersion: v1, kind: ConfigMap, metadata: {name: limits}, data: {two: '2', none: '0'}}`;
const limited = (key: string) =>
  main(
    'steps: [[{name: a, template: locked, withSequence: {count: 5}}]]',
    `{name: locked, container: {image: i}, synchronization: {semaphores: [{configMapKeyRef: {name: limits, key: ${key}}}]}}`,
  );
const library = `
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: lib}
spec: {templates: [{name: outer, steps: [[{name: in, template: inner}], [{name: nap, inline: {suspend: {duration: 5}}}]]}, {name: inner, container: {image: i}}]}`;

describe('passes', () => {
  test.for<[string, string, string, string?]>([
    [
      'an hour of backoff, for each item of a loop',
      main(loop('flaky'), retried('{limit: 3, backoff: {duration: 1h, factor: 2}}')),
      `{stubs: [{template: flaky, attempts: [{exitCode: 3}, {phase: Failed}, {}]}],
        expect: {duration: 3h, steps: [{step: a, count: 2, attempts: 3}]}}`,
    ],
    [
      'items that are told apart',
      main(loop('job')),
      `{stubs: [{step: a(z.1), exitCode: 2}, {template: job, withInputs: {in: x}}],
        expect: {phase: Failed, steps: [{step: 'a(0:x)', phase: Succeeded, command: [echo, x]}, {step: a(z.1), message: exit code 2}]}}`,
    ],
    [
      'outputs from the state that ends the wait',
      one('widget'),
      `{stubs: [{step: a, states: [{object: {status: {phase: New, id: 1}}}, {after: 90, object: {status: {phase: Ready, id: 7}}}]}],
        expect: {duration: 90s, outputs: {id: w-test/7}, steps: [{step: a, action: create, manifest: {spec: {size: 2, colour: null}}}]}}`,
    ],
    [
      'a failure condition',
      one('widget'),
      `{stubs: [{step: a, states: [{object: {status: {phase: Broken}}}]}], expect: {phase: Failed, steps: [{step: a, message: failure condition}]}}`,
    ],
    [
      'a deleted object',
      one('widget'),
      `{stubs: [{step: a, states: [{object: {}}, {deleted: true}]}], expect: {phase: Failed, steps: [{step: a, message: deleted}]}}`,
    ],
    [
      'a stale status and a timeout',
      one('widget'),
      `{stubs: [{step: a, states: [{object: {metadata: {generation: 2}, status: {phase: Ready, observedGeneration: 1}}}]}],
        expect: {phase: Failed, duration: 10m, steps: [{step: a, message: 'deadline; Widget w-test: waiting for the status is stale'}]}}`,
    ],
    [
      'ready() and jq',
      main(
        `resource: {action: get, flags: [pod, p], successCondition: ready()}, outputs: {parameters: [{name: ip, valueFrom: {jqFilter: .status.podIP}}]}`,
      ),
      `{stubs: [{step: main, states: [{object: {apiVersion: v1, kind: Pod, status: {phase: Pending}}},
         {object: {apiVersion: v1, kind: Pod, status: {phase: Running, podIP: a, conditions: [{type: Ready, status: 'True'}]}}}]}],
        expect: {ran: [main], steps: [{step: main, flags: [pod, p], outputs: {ip: a}}]}}`,
    ],
    [
      "a container's own deadline",
      main('activeDeadlineSeconds: 60, container: {image: i}'),
      '{stubs: [{template: main, takes: forever}], expect: {phase: Failed, duration: 1m}}',
    ],
    [
      'hooks and an exit handler after a stop',
      `{onExit: job, templates: [{name: main, steps: [[{name: a, template: job, onExit: job, hooks: {ping: {expression: 'true', template: job}}}], [{name: b, template: job}]]}]}`,
      `{stopAfter: 5m, stubs: [{step: a, takes: forever}, {template: job}],
        expect: {phase: Failed, message: Stop, duration: 5m, ran: [a, a/onExit, a/hooks/ping, onExit], notRan: [b]}}`,
    ],
    [
      'a gate, while a step with a lock runs on',
      main(
        `dag: {tasks: [{name: g, template: gate}, {name: slow, template: locked, withItems: [1, 2]},
          {name: b, template: job, depends: g, arguments: {parameters: [{name: in, value: '{{tasks.g.outputs.parameters.answer}}'}]}}]}`,
        '{name: locked, container: {image: i}, synchronization: {mutexes: [{name: m}]}}',
      ),
      `{stubs: [{step: g, takes: 1m, outputs: {answer: go}}, {step: slow, takes: 1h}, {step: b}],
        expect: {duration: 2h, steps: [{step: b, after: [g], inputs: {in: go}}, {step: slow, attempts: 1}]}}`,
    ],
    [
      'a gate that is refused',
      one('gate'),
      '{stubs: [{step: a, phase: Failed, message: not today}], expect: {phase: Failed, steps: [{step: a, message: today}]}}',
    ],
    ['a semaphore', limited('two'), '{stubs: [{step: a, takes: 1m}], expect: {duration: 3m}}', limits],
    [
      'a daemon',
      main(
        `steps: [[{name: db, template: db}], [{name: b, template: job, arguments: {parameters: [{name: in, value: '{{steps.db.ip}}'}]}}]]`,
        '{name: db, daemon: true, container: {image: i}}',
      ),
      '{stubs: [{step: db, takes: 10}, {step: b}], expect: {duration: 10, steps: [{step: b, command: [echo, 192.0.2.1]}, {step: db, phase: Succeeded}]}}',
    ],
    [
      'a recursion that ends',
      main(
        `steps: [[{name: flip, template: job}], [{name: again, template: main, when: '{{steps.flip.outputs.result}} == tails'}]]`,
      ),
      '{stubs: [{step: flip, calls: [{result: tails}, {result: tails}, {result: heads}]}], expect: {steps: [{step: flip, count: 3}, {step: again, count: 2}]}}',
    ],
    [
      'an HTTP response',
      main(
        `http: {url: 'https://a.example', successCondition: 'response.statusCode == 404 && response.headers["X-A"][0] == "b"'}`,
      ),
      `{stubs: [{step: main, response: {statusCode: 404, headers: {x-a: b}, body: {a: 1}}}], expect: {steps: [{step: main, result: {a: 1}, http: {method: GET}}]}}`,
    ],
    [
      'a step in another cluster',
      main(
        'steps: [[{name: a, template: far}, {name: b, template: widget}]]',
        '{name: far, metadata: {annotations: {belay/cluster: east}}, plugin: {helm: {name: r}}}',
      ),
      '{stubs: [{step: a}, {step: b, outputs: {id: 1}}], expect: {steps: [{step: a, cluster: east, outputs: {revision: 1}}, {step: b, cluster: null}]}}',
    ],
    [
      'a cache',
      main(
        'steps: [[{name: a, template: cached}], [{name: b, template: cached}]]',
        '{name: cached, container: {image: i}, memoize: {key: k, cache: {configMap: {name: c}}}}',
      ),
      '{stubs: [{step: a}], expect: {ran: [a], steps: [{step: b, phase: Succeeded}]}}',
    ],
    [
      'a template that is named by a ConfigMap',
      `{arguments: {parameters: [{name: lib, valueFrom: {configMapKeyRef: {name: c, key: k}}}]},
        templates: [{name: main, steps: [[{name: a, templateRef: {name: '{{workflow.parameters.lib}}', template: outer}}]]}]}`,
      '{stubs: [{template: lib/inner}], expect: {duration: 5, ran: [a/in, a/nap]}}',
      `${library}\n---\n{kind: ConfigMap, metadata: {name: c, labels: {workflows.argoproj.io/configmap-type: Parameter}}, data: {k: lib}}`,
    ],
    [
      'one template of a library',
      two,
      '{workflow: lib, entrypoint: inner, stubs: [{step: inner}], expect: {ran: [inner]}}',
      library,
    ],
    [
      'a CronWorkflow',
      two,
      `{workflow: nightly, startTime: '2031-02-03T04:00:00Z', stubs: [{step: m}], expect: {steps: [{step: m, command: ['2031']}]}}`,
      `{apiVersion: argoproj.io/v1alpha1, kind: CronWorkflow, metadata: {name: nightly}, spec: {schedules: ['0 4 * * *'],
        workflowSpec: {entrypoint: m, templates: [{name: m, container: {image: i, args: ['{{workflow.creationTimestamp.Y}}']}}]}}}`,
    ],
  ])('%s', async ([, spec, fields, others]) => {
    expect(await failures(spec, fields, others)).toEqual([]);
  });
});

describe('fails', () => {
  const callsFlaky = 'steps: [[{name: a, template: flaky}]]';
  const both = 'stubs: [{template: job}]';
  test.for<[string, string, string, string?]>([
    [": the step b has no stub. Add one with 'step: b' or 'template: job'.", two, '{stubs: [{step: a}]}'],
    [': the step a has no stub', one('gate'), '{expect: {phase: Failed}}'],
    [
      "stubs[0]: no step used the stub for the template 'jobs'. Did you mean 'job'?",
      two,
      '{stubs: [{template: jobs}, {template: job}]}',
    ],
    ['answered by an earlier stub', two, '{stubs: [{template: job}, {step: b}]}'],
    ['Stub the steps inside it', two, '{stubs: [{template: main}, {template: job}]}'],
    ['stubs[0].attempts[1]: no step got this far', one('job'), '{stubs: [{step: a, attempts: [{}, {}]}]}'],
    [
      'stubs[0].states[1]: the step never saw',
      one('widget'),
      '{stubs: [{step: a, states: [{object: {status: {phase: Ready}}}, {object: {}}]}]}',
    ],
    ["a has the output 'id'", one('widget'), '{stubs: [{step: a}]}'],
    [
      "stubs[0].outputs.ids: a reads no output 'ids'. Did you mean 'id'?",
      one('widget'),
      '{stubs: [{step: a, outputs: {ids: 1}}]}',
    ],
    ["'answer' has not been set", one('gate'), '{stubs: [{step: a}]}'],
    ['stubs[0].exitCode: a is a resource step', one('widget'), '{stubs: [{step: a, exitCode: 1}]}'],
    [
      'phase: expected Succeeded, but found Failed (a: boom)',
      two,
      '{stubs: [{step: a, phase: Failed, message: boom}]}',
    ],
    [
      "expect.steps[0]: nothing matches the step 'c'",
      two,
      `{${both}, expect: {steps: [{step: c, count: 0}]}}`,
    ],
    ["expect.notRan[0]: the workflow has no step 'c'", two, `{${both}, expect: {notRan: [c]}}`],
    ['expect.notRan[0]: b ran', two, `{${both}, expect: {notRan: [b]}}`],
    ['expect.ran: these ran too: b', two, `{${both}, expect: {ran: [a]}}`],
    ['expect.ran[2]: c did not run', two, `{${both}, expect: {ran: [a, b, c]}}`],
    ['a began before b had ended', two, `{${both}, expect: {steps: [{step: a, after: [b]}]}}`],
    [
      'expect.steps[0].command[1]: a: command[1]: expected "x", but found "none"',
      two,
      `{${both}, expect: {steps: [{step: a, command: [echo, x]}]}}`,
    ],
    [
      'manifest: expected {}, but found nothing',
      two,
      `{${both}, expect: {steps: [{step: a, manifest: {}}]}}`,
    ],
    [
      'in line 2, expected "c", but found "b\\n"',
      main('script: {image: i, source: "a\\nb\\n"}'),
      '{stubs: [{step: main}], expect: {steps: [{step: main, source: "a\\nc"}]}}',
    ],
    [
      'a did not run: it is Skipped',
      main("steps: [[{name: a, template: job, when: 'false'}]]"),
      '{expect: {steps: [{step: a}]}}',
    ],
    [
      'duration: expected 1m, but found 2h2s',
      two,
      `{stubs: [{template: job, takes: 1h1s}], expect: {duration: 1m}}`,
    ],
    ['outputs.id: expected "1", but found nothing', two, `{${both}, expect: {outputs: {id: 1}}}`],
    ["parameters.sise: the workflow has no parameter 'sise'", two, `{${both}, parameters: {sise: 1}}`],
    ['stopAfter: the workflow had ended by then', two, `{${both}, stopAfter: 1h}`],
    ["workflow: the files hold no workflow 'other'", two, '{workflow: other}'],
    ['spec.templates[0].steps[0][0].template: ', one('missing'), '{}'],
    [
      'would wait for ever at a',
      one('gate'),
      '{stubs: [{step: a, takes: forever}], expect: {phase: Failed}}',
    ],
    [
      'would wait for ever at a(0:0) (Waiting for default/ConfigMap/limits/none lock)',
      limited('none'),
      '{}',
      limits,
    ],
    [
      'still retrying after 1000 attempts, at a',
      main(callsFlaky, retried('{}')),
      '{stubs: [{step: a, exitCode: 1}]}',
    ],
    [
      'for more than 100 years at a (Backoff',
      main(callsFlaky, retried('{backoff: {duration: 1h, factor: 2}}')),
      '{stubs: [{step: a, exitCode: 1}]}',
    ],
    [
      'limit on depth, at a/a/a/.../a/a/a',
      main("steps: [[{name: a, template: main, when: '{{workflow.namespace}} != x'}]]"),
      '{expect: {phase: Error}}',
    ],
  ])('%s', async ([message, spec, fields, others]) => {
    expect(await failures(spec, fields, others)).toEqual([expect.stringContaining(message)]);
  });

  test('a recursion that widens', async () => {
    const spec = `{arguments: {parameters: [{name: go, value: 'true'}]}, templates: [{name: main,
      steps: [[{name: w, template: job}], [{name: a, template: main, withItems: [1, 2, 3], when: '{{workflow.parameters.go}}'}]]}]}`;
    expect(await failures(spec, '{stubs: [{step: w}]}')).toEqual([
      expect.stringMatching(/still recursing .* at a\(/),
    ]);
  });

  test("a value outside its parameter's enum, after a test with a valid one", async () => {
    const workflow = workflowOf(
      `{arguments: {parameters: [{name: in, enum: [x, z]}]}, entrypoint: job, templates: []}`,
    );
    const tests = ['x', 'z', 'w'].map((name) => ({
      name,
      parameters: { in: name },
      expect: { steps: [{ step: 'job', command: ['echo', name] }] },
    }));
    const result = await runTestSuite(validSuite({ stubs: [{ step: 'job' }], tests }), [workflow]);
    expect(result.tests.map((each) => each.failures[0]?.message)).toEqual([
      undefined,
      undefined,
      'the value must be one of: x, z',
    ]);
  });

  test("the file's stub that no test used, and a run of no tests", async () => {
    const suite = validSuite({ stubs: [{ template: 'job' }, { step: 'c' }], tests: [{ name: 't' }] });
    const run = (options = {}) => runTestSuite(suite, [workflowOf(two)], options);
    expect(await run()).toMatchObject({
      passed: false,
      tests: [{ failures: [] }],
      failures: [{ path: ['stubs', 1] }],
    });
    expect(await run({ filter: () => false })).toEqual({ passed: false, tests: [], failures: [] });
  });
});

test.for([
  ['{stubs: [{step: a, output: {}}]}', "stubs[0].output: unknown field 'output'. Did you mean 'outputs'?"],
  ['{stubs: [{phase: Failed}]}', 'stubs[0]: needs a step or a template'],
  ['{stubs: [{step: a.b}]}', "stubs[0].step: 'a.b' does not name a step"],
  ['{stubs: [{step: a, takes: soon}]}', "stubs[0].takes: 'soon' is not a duration"],
  ['{stubs: [{step: a, phase: Failed, attempts: [{}]}]}', 'stubs[0].phase: cannot be given beside attempts'],
  ['{stubs: [{step: a, takes: forever, phase: Failed}]}', 'stubs[0].phase: cannot be given beside'],
  ['{stubs: [{step: a, phase: Succeeded, exitCode: 1}]}', 'stubs[0].exitCode: '],
  ['{stubs: [{step: a, states: [{after: 1m}]}]}', 'stubs[0].states[0]: needs either'],
  ['{startTime: monday}', 'startTime: must be a time'],
])('refuses %s', ([fields = '', problem = '']) => {
  const { suite, problems } = suiteOf({ tests: [{ name: 't', ...Object(yaml(fields)) }] });
  expect(suite).toBeUndefined();
  expect(problems.map(({ path, message }) => `${formatPath(path)}: ${message}`)).toEqual([
    expect.stringContaining(problem),
  ]);
});

test('coverage follows references, inline templates and hooks', async () => {
  const workflow = workflowOf(
    `{onExit: end, hooks: {never: {expression: 'false', template: end}}, templates: [
      {name: main, dag: {tasks: [{name: a, templateRef: {name: lib, template: outer}, when: 'true', onExit: end},
        {name: b, template: spare, when: 'false'}, {name: c, withItems: [1], inline: {dag: {tasks: [{name: d, template: end}]}}}]}},
      {name: end, retryStrategy: {limit: 1}, steps: [[{name: e, inline: {container: {image: i}}}]]},
      {name: spare, steps: [[{name: f, template: end}]]}]}`,
    false,
  );
  const suite = validSuite({ tests: [{ name: 't', stubs: [{ step: 'e' }, { step: 'in' }] }] });
  const coverage = new Coverage();
  const { tests } = await runTestSuite(suite, [workflow, Object(yaml(library))], { coverage });
  expect(tests[0]?.failures).toEqual([]);
  expect(coverage.report().unreached.map(({ path, message }) => `${formatPath(path)}: ${message}`)).toEqual([
    "spec.hooks.never: no test ran the hook 'never'",
    "spec.templates[0].dag.tasks[0].when: no test skipped the step 'a'",
    "spec.templates[0].dag.tasks[1]: no test ran the step 'b'",
    "spec.templates[2]: no test ran the template 'spare'",
  ]);
});

const diamond = (depends: string) =>
  main(
    `dag: {tasks: [{name: a, template: job}, {name: b, template: job}, {name: c, template: job, depends: '${depends}'}]}`,
  );
const ofMaps = main('steps: [[{name: a, template: job, withItems: [{os: linux, tag: x}]}]]');
const exclusive = main(
  loop('locked'),
  '{name: locked, inputs: {parameters: [{name: in}]}, container: {image: i}, synchronization: {mutexes: [{name: m}]}}',
);

test.for<[string, string, string | undefined]>([
  [diamond('a && b'), 'steps: [{step: c, after: [a, b]}]', undefined],
  [
    diamond('b'),
    'steps: [{step: c, after: [a, b]}]',
    'c does not wait: in a slower run, it began before a had ended',
  ],
  [exclusive, 'steps: [{step: a(z.1), after: [a(x)]}]', undefined],
  [ofMaps, "notRan: ['a(linux)']", "no item is named 'linux', but there is a(0:os:linux,tag:x)"],
  [ofMaps, "notRan: ['a(os:windows,tag:x)']", undefined],
  [two, 'notRan: [a/b]', 'a has no steps inside it'],
  [main(loop('job')), 'steps: [{step: a, withInputs: {in: prod}, count: 0}]', undefined],
  [main(loop('job')), 'steps: [{step: a, withInputs: {on: prod}, count: 0}]', 'nothing matches'],
  [two, 'outputs: {other: null}, steps: [{step: a, inputs: {other: null}}]', undefined],
  [limited('two'), 'phase: Error', 'the files hold no ConfigMap limits'],
])('an expectation proves what it says: %#', async ([spec, expected, failure]) => {
  const template = spec.includes('locked') ? 'locked' : 'job';
  const found = await failures(spec, `{stubs: [{template: ${template}}], expect: {${expected}}}`);
  expect(found).toEqual([failure ?? []].flat().map((text) => expect.stringContaining(text)));
});

test("a container's result loses its last newline, and a request needs an address", async () => {
  const printed = '{stubs: [{step: a, result: "5\\n"}], expect: {steps: [{step: a, result: "5"}]}}';
  expect(await failures(one('job'), printed)).toEqual([]);
  const request = main('steps: [[{name: a, inline: {http: {url: "{{workflow.name}}"}}}]]');
  expect(await failures(request, '{stubs: [{step: a}]}')).toEqual([
    expect.stringContaining('its url is not'),
  ]);
});
