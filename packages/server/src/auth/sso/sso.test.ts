import { expect, test } from 'vitest';
import { decodeAttempt, encodeAttempt, newAttempt, placeInDashboard } from './attempt.ts';
import { groupsWarning, personOf } from './person.ts';
import { firstMatch, ruleAccountsIn } from './rules.ts';
import { configMapNameOf, configMapOf, newCookie, sessionIn } from './session-format.ts';
import { sessionsToDelete } from './session-store.ts';

const person = { subject: '17', email: 'alice@example.com', emailVerified: false, groups: ['a', 'b'] };

test.for([
  '//other.example',
  'https://other.example/#/',
  '/\\other',
  '../x',
  '#/a\r\nb',
  '#/"',
  `#/${'a'.repeat(801)}`,
])('a sign-in does not return to %j', (place) => {
  expect(placeInDashboard(place)).toBe('#/');
  expect(decodeAttempt(encodeAttempt({ ...newAttempt(''), returnTo: place }))?.returnTo).toBe('#/');
});

test.for([
  [{ groups: ['a'] }, {}, ['a']],
  [{}, {}, []],
  [{ groups: 'a' }, {}, ['a']],
  [{ groups: ['a'], 'https://x/roles': ['b'] }, { customGroupClaimName: 'https://x/roles' }, ['b']],
  [{ groups: ['x-ARGO-y', 'z', 'ops'] }, { filterGroupsRegex: ['(?i)argo', '^ops$'] }, ['x-ARGO-y', 'ops']],
] as const)('the claims %j with %j give their groups', ([claims, settings, groups]) => {
  expect(personOf(Object(claims), undefined, settings).groups).toEqual(groups);
});

test.for([
  ['are elsewhere', { _claim_names: { groups: 'src1' } }, /left your groups out/],
  ['are no names', { groups: [{ id: 1 }] }, /not a list of names/],
  ['are too many', { groups: ['a'.repeat(300_000)] }, /filterGroupsRegex/],
] as const)('groups that %s are refused', ([, claims, message]) => {
  expect(() => personOf(Object(claims), undefined, {})).toThrow(message);
});

test.for([
  [{}, undefined, undefined, /^$/],
  [{ roles: [] }, undefined, 'roles', /^$/],
  [{ sub: '1', roles: ['a'] }, undefined, 'role', /no claim 'role'.*It has: sub, roles\./],
  [{ roles: ['a'] }, {}, 'roles', /no effect.*userInfoPath/],
] as const)(
  'the claims %j and the user info %j, read by %s, give the warning %s',
  ([claims, info, name, warning]) => {
    expect(groupsWarning(Object(claims), info, { customGroupClaimName: name }) ?? '').toMatch(warning);
  },
);

function accountsWith(rules: readonly (readonly [string, string?])[], warnings: string[] = []) {
  const accounts = rules.map(([rule, precedence], index) => {
    const annotations = {
      'workflows.argoproj.io/rbac-rule': rule,
      ...(precedence && { 'workflows.argoproj.io/rbac-rule-precedence': precedence }),
    };
    return { metadata: { namespace: 'belay', name: `account-${index}`, annotations } };
  });
  return ruleAccountsIn([{ metadata: { name: 'default' } }, ...accounts.toReversed()], (each) =>
    warnings.push(each),
  );
}

test.for([
  [
    [
      ['true', '9'],
      ["'a' in groups", '10'],
    ],
    'account-1',
  ],
  [[['true', '-1'], ["sub == '17' && iss == 'argo-server'"]], 'account-1'],
  [[['true'], ['true']], 'account-0'],
  [[["any(groups, # startsWith 'b')", '1'], ['unknown']], 'account-0'],
  [[["'c' in groups"], ["email_verified && email endsWith '@example.com'"], ["name != ''"]], undefined],
] as const)('the rules %j choose %s', async ([rules, name]) => {
  expect((await firstMatch(accountsWith(rules), person))?.name).toBe(name);
});

test.for(["'a' in", "'a' in grups", 'email', ''])('the broken rule %j lets nobody past it', async (rule) => {
  await expect(firstMatch(accountsWith([[rule, '1'], ['true']]), person)).rejects.toThrow(
    /belay\/account-0.*variables are iss, sub, groups/s,
  );
});

test('a precedence that is no integer counts as 0, with a warning', () => {
  const warnings: string[] = [];
  expect(accountsWith([['true', 'high']], warnings)).toMatchObject([{ precedence: 0 }]);
  expect(warnings).toEqual([expect.stringContaining('belay/account-0')]);
});

test('an annotation that is nearly a rule gets a warning', () => {
  const warnings: string[] = [];
  const metadata = { name: 'a', annotations: { 'workflows.argoproj.io/rbac-rules': 'true' } };
  expect(ruleAccountsIn([{ metadata }], (each) => warnings.push(each))).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining('rbac-rules is neither')]);
});

test('a stored session opens only with its cookie and the secret of the server', () => {
  const [session, key] = [
    { person, expiresAt: 1000 },
    { cookie: newCookie(), serverSecret: 'one' },
  ];
  const stored = Object(configMapOf(session, key));
  expect(sessionIn(stored, key)).toEqual(session);
  expect(sessionIn(stored, { ...key, cookie: newCookie() })).toBeUndefined();
  expect(sessionIn(stored, { ...key, serverSecret: 'two' })).toBeUndefined();
  for (const change of [{ version: '2' }, { session: '' }, { session: stored.data.session.slice(0, -4) }])
    expect(sessionIn({ data: { ...stored.data, ...change } }, key)).toBeUndefined();
  expect(configMapNameOf('../settings')).toBeUndefined();
});

test('a session of version 1 still opens', () => {
  const key = { cookie: `1.${'a'.repeat(43)}`, serverSecret: 'secret' };
  const data = {
    version: '1',
    session:
      'AE20ugA4dx6Op1Ya9qUgpjwc1SXPx/3iYt2E5C1+vSiI8S1SpKqGuHR6lWpW/oxY4Naa1I6tJrcqTJauct1u8ES0g7mphsWqEGIoJcUkLEmVWlDJ+buQ5nJGEzdH3IdWq+mLtgkFb8cyt9birVYhcsjfw5OQJ/XGMRjoelGkANhC4ocEKduWozPFUNyq',
  };
  expect(configMapNameOf(key.cookie)).toBe('belay-session-160e50fc53802a44968ba5dc69b618c2');
  expect(sessionIn({ data }, key)).toEqual({ person, expiresAt: 1000 });
});

test("pruning takes what has expired and a person's oldest sessions, and nothing else", () => {
  const stored = (name: string, subject: string, expiresAt: number) => {
    const annotations = { 'belay/subject': subject, 'belay/expires-at': new Date(expiresAt).toISOString() };
    return { metadata: { name, annotations } };
  };
  const all = [
    stored('settings', 'alice', 0),
    stored('belay-session-expired', 'bob', 100),
    ...['alice', 'bob'].flatMap((name) =>
      Array.from({ length: 21 }, (_, index) => stored(`belay-session-${name}-${index}`, name, 101 + index)),
    ),
  ];
  expect(sessionsToDelete(all, 'alice', 100)).toEqual(['belay-session-expired', 'belay-session-alice-0']);
});
