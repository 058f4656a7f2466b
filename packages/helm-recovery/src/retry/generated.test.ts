import { expect, test } from 'vitest';
import { fieldsOf, generatedFields } from '../manifests/fields.ts';
import { ReleaseRecord } from '../records/revision.ts';
import { decideGenerated, fieldsAtRisk } from './generated.ts';

type Data = Record<string, string>;

const secret = (stringData: Data) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'login' },
  stringData,
});
const fields = (data: Data) =>
  fieldsOf(new ReleaseRecord({ manifest: JSON.stringify(secret(data)) }), 'shop');
const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----`;

interface Case {
  earlier: Data;
  /** What the next attempt renders, given a random word. */
  next: (random: string) => Data;
  sameInputs?: boolean;
  /** Default: as the earlier attempt rendered it. Null when it is not there. */
  live?: Data | null;
  deployed?: Data;
}

test.for<[string, Case, string | string[]]>([
  [
    'the same inputs',
    { earlier: { a: 'x:$1/old' }, next: (random) => ({ a: `x:$${random}` }), sameInputs: true },
    ['x:$1/old'],
  ],
  ['other inputs', { earlier: { a: 'Old1' }, next: (random) => ({ a: random }) }, 'stop'],
  [
    'a new field that may hold the password',
    { earlier: { a: 'Old1' }, next: (random) => ({ a: random, b: random }), sameInputs: true },
    'stop',
  ],
  [
    'a password that was changed by hand',
    { earlier: { a: 'Old1' }, live: { a: 'Own1' }, next: (random) => ({ a: random }), sameInputs: true },
    'stop',
  ],
  [
    'a certificate, with other inputs',
    { earlier: { a: pem('a/b+c') }, next: (random) => ({ a: pem(random) }) },
    'render',
  ],
  [
    'a Secret that was never made',
    { earlier: { a: 'Old1' }, live: null, next: (random) => ({ a: random }) },
    'render',
  ],
  ['a password that the user has changed', { earlier: { a: 'Old1' }, next: () => ({ a: 'New1' }) }, 'render'],
  [
    'a password that every upgrade replaces',
    { earlier: { a: 'Old1' }, deployed: { a: 'Old0' }, next: (random) => ({ a: random }) },
    'render',
  ],
])('%s', ([, { earlier, next, sameInputs = false, live = earlier, deployed = {} }, expected]) => {
  const [fresh, again] = [fields(next('New2')), fields(next('New3'))];
  const unfinished = [{ fields: fields(earlier), sameInputs }];
  const generated = generatedFields(fresh, again);
  const atRisk = [...fieldsAtRisk(fresh, unfinished, fields(deployed)).keys()].filter((key) =>
    generated.has(key),
  );
  const data = Object.fromEntries(Object.entries(live ?? {}).map(([key, text]) => [key, btoa(text)]));

  const decision = decideGenerated(
    { fresh, unfinished },
    generated,
    new Map(live ? atRisk.map((key) => [key, { data }]) : []),
  );
  expect(decision.kind === 'keep' ? [...decision.values.values()] : decision.kind).toEqual(expected);
});
