import fc from 'fast-check';
import { expect, test } from 'vitest';
import { redact } from './redact.ts';

test.for([
  ['spec.x: Invalid value: "hunter2": must be a number', 'hunter2'],
  ['bad data aHVudGVyMg== in x', 'hunter2'],
  ['got "say \\"hunter2\\"" instead', 'say "hunter2"'],
  ['line hunter2hunter2 is wrong', 'BEGIN\nhunter2hunter2\nEND'],
  ['cannot patch "a" with kind Secret: Invalid value: "hunter2, made up by the chart"', ''],
  ['invalid map key: map[interface {}]interface {}{"password":"hunter2"}', ''],
  ['Get "https://admin:hunter2@charts.example.com/index.yaml": 401', ''],
  ['failed parsing --set-json data a={"hunter2', ''],
])('%s', ([error = '', value = '']) => {
  expect(redact(error, [value])).not.toMatch(/hunter2|aHVudGVyMg/);
});

test('what is not a value stays readable', () => {
  const error =
    'Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be true to its port';
  expect(redact(error, ['web', 'true', 'loy', 'valid'])).toBe(error);
});

test('no value survives, whatever characters it holds', () => {
  const property = fc.property(fc.string({ minLength: 9, unit: 'binary-ascii' }), (value) => {
    expect(redact(`rendering ${value} failed at ${JSON.stringify(value)}`, [value])).not.toContain(value);
  });
  fc.assert(property, { seed: 3 });
});

const words =
  'ingress controller Service spec type port invalid value field create resource hook templates default'.split(
    ' ',
  );

test.for([
  'Service "ingress-controller" is invalid: spec.type: Unsupported value: "x": supported values: "ClusterIP", "default"',
  'cannot patch "ingress-controller" with kind Service: Service "ingress-controller" is invalid: spec.ports[0].port: Required value',
  'server-side apply failed for object default/ingress-controller /v1, Kind=Service',
  'ConfigMap "controller" in namespace "ingress" exists and cannot be imported into the current release: invalid ownership metadata',
  'resource not ready, name: ingress-controller, kind: Deployment',
  'resource Deployment/ingress/controller not ready',
  'job ingress-create failed: BackoffLimitExceeded',
  'template: ingress/templates/controller-port.yaml:3:4: executing "ingress/templates/controller-port.yaml" at <.Values.controller.port>: nil pointer',
  'conflict with "ingress-controller" using v1: .spec.type',
  'error validating data: ValidationError(Service.spec): unknown field "controller"',
  'User "ingress" cannot create resource "services" in API group "" in the namespace "default"',
])('ordinary words in the values leave this whole: %s', (error) => {
  expect(redact(error, [...words, 'ClusterIP'])).toBe(error);
});

test.for([
  [
    'execution error at (a/templates/b.yaml:1:2): password "controller" is too weak',
    'password "(hidden)" is too weak',
  ],
  [
    'spec.selector: Invalid value: {"a":"}: controller"}: field is immutable',
    'Invalid value: (hidden): field is immutable',
  ],
  [
    'spec.x: Invalid value: v1.Selector{A:map[string]string{"a":"b"}}: field is immutable',
    'value: (hidden): field is immutable',
  ],
])('%s keeps its reason and loses the value', ([error = '', kept = '']) => {
  expect(redact(error, words)).toContain(kept);
  expect(redact(error, words)).not.toContain('controller');
});

test("the name of one of the release's objects shows wherever it stands", () => {
  expect(redact('ingress-controller timed out, and so did ingress', words, ['ingress-controller'])).toBe(
    'ingress-controller timed out, and so did (hidden)',
  );
});

test.for([
  ["yaml: unknown anchor 'hunter2' referenced", '*hunter2'],
  ['bad dsn user:hunter2%2F+%21@db', 'hunter2/ !'],
  ['error calling tpl: cannot parse template: gotpl:1: function "hunter2" not defined', 'a{{hunter2}}b'],
  ['execution error at (a/templates/b.yaml:1:2): weak: hunter.two', 'hunter.two'],
])('a part or another form of a value is hidden: %s', ([error = '', value = '']) => {
  expect(redact(error, [value])).not.toContain('hunter');
});

test("the keys in a chart's complaint show", () => {
  const error =
    'execution error at (a/templates/b.yaml:1:2): auth.password or auth.existingSecret is required';
  expect(redact(error, ['auth', 'password', 'existingSecret'])).toBe(error);
});
