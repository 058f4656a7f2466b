// Differential tests. kubectl needs no server for these, only the program that the cluster tests install.
import { spawnSync } from 'node:child_process';
import { stringifyJson } from '@belay/core';
import fc from 'fast-check';
import { expect, inject, test } from 'vitest';
import { parseCondition, parseJsonPath } from './index.ts';
import { misfits, outputs, refusals, sample, templates } from './jsonpath/cases.fixture.ts';
import { outcomeOf } from './verdict.fixture.ts';

function kubectl(input: unknown, ...args: string[]) {
  const flags = ['--kubeconfig', inject('kubeconfig'), '--local', '-f', '-'];
  const result = spawnSync(inject('kubectl'), [...args, ...flags], {
    input: stringifyJson(input),
    encoding: 'utf8',
  });
  if (result.error !== undefined) throw result.error;
  return result;
}

/** The output, or undefined for an error. */
function theirs(template: string) {
  const { status, stdout } = kubectl(
    sample,
    'patch',
    '--type=merge',
    '-p',
    '{}',
    '-o',
    `jsonpath=${template}`,
  );
  return status === 0 ? stdout : undefined;
}

async function ours(template: string) {
  const extractor = parseJsonPath(template);
  return extractor.extract(sample).catch(() => undefined);
}

test.each(outputs)('kubectl agrees on %s', (template, output) => {
  expect(theirs(template)).toBe(output);
});

test.each([...misfits, ...refusals])('kubectl fails on %j too', (template) => {
  expect(theirs(template)).toBeUndefined();
});

test('kubectl agrees on generated templates', async () => {
  const generated = [...new Set(fc.sample(templates, { seed: 5, numRuns: 400 }))];
  const results = await Promise.all(
    generated.map(async (template) => ({ template, output: await ours(template) })),
  );

  // One process can print all that work, while each failure needs its own.
  const working = results.filter(({ output }) => output !== undefined);
  const printed = theirs(working.map(({ template }) => template).join('\n'))?.split('\n');
  expect(working.length).toBeGreaterThan(150);
  expect(working.map(({ template }, index) => ({ template, output: printed?.[index] }))).toEqual(working);

  const failing = results.filter(({ output }) => output === undefined).slice(0, 25);
  expect(failing.map(({ template }) => ({ template, output: theirs(template) }))).toEqual(failing);
});

function kubectlParses(selector: string) {
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'a' } };
  return !kubectl(service, 'set', 'selector', selector, '-o', 'name').stderr.includes(
    "couldn't parse the selector",
  );
}

test.each([
  'a in (),b in (,c),d notin(e,),f in (g,,h)',
  'in in (in,notin),notin,!in',
  'a=,b==,c!=,d=in',
  ' ! a ,\tb>007,\nc<1',
  'a..b,example.com/A_b-c.0=X_y-z.1',
  'a,',
  'a in b',
  'a in (b c)',
  '!a=b',
  'a===b',
  'a>',
  'a>1.5',
  'a=b=c',
  'a=_b',
])('%j parses for both or for neither', async (selector) => {
  expect((await outcomeOf(() => parseCondition(selector, 'success'))) === 'ok').toBe(kubectlParses(selector));
});

test.each(['a&&b', 'a.#', 'a.#(b==c)', 'a\\.b', 'a="b"', "a='b'", 'a>=1', 'a=-1', 'ready()', 'cel: true'])(
  'the extension %s takes a spelling that the selector grammar rejects',
  async (selector) => {
    expect(await outcomeOf(() => parseCondition(selector, 'success'))).toBe('ok');
    expect(kubectlParses(selector)).toBe(false);
  },
);
