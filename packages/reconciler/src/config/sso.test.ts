import { rootCertificates } from 'node:tls';
import { expect, test } from 'vitest';
import { readConfig } from './config.ts';

const key = { name: 'oidc', key: 'id' };
const least = {
  issuer: 'https://login.example.com',
  clientId: key,
  clientSecret: key,
  rbac: { enabled: true },
};
const read = (changes: object) => readConfig({ sso: JSON.stringify({ ...least, ...changes }) });

test.for([
  {},
  { redirectUrl: '', rootCA: '', issuerAlias: '', insecureSkipVerify: false },
  {
    redirectUrl: 'http://localhost:2746/oauth2/callback',
    scopes: ['groups'],
    filterGroupsRegex: ['(?i)argo'],
  },
  { rootCA: `# Ours\n${rootCertificates.slice(0, 2).join('\n')}` },
  { issuer: 'http://dex:5556/dex', insecureSkipVerify: true },
])('%j is taken', (changes) => {
  expect(read({ ...changes, sessionExpiry: '240h' })).toMatchObject({
    config: { sso: { ...changes, sessionExpiry: 864_000_000 } },
    warnings: [],
  });
});

test.for([
  [{ rbac: { enabled: false } }, /sso.rbac must have enabled: true.*rbac-rule, or remove sso/],
  [{ rbac: null }, /sso.rbac must have enabled: true/],
  [{ issuer: '' }, /sso.issuer must not be empty/],
  [{ issuer: 'login.example.com' }, /sso.issuer must be a URL/],
  [{ issuer: 'http://localhost.example.com' }, /sso.issuer must be https/],
  [{ redirectUrl: 'http://belay.example.com/oauth2/callback' }, /sso.redirectUrl must be an https URL/],
  [{ redirectUrl: 'https://belay.example.com/' }, /ends in \/oauth2\/callback/],
  [{ redirectURL: '' }, /Did you mean 'redirectUrl'/],
  [{ clientSecret: 'hunter2' }, /^sso.clientSecret must be a map, not text\. Fix/],
  [{ sessionExpiry: '10' }, /sso.sessionExpiry must be a duration/],
  [{ sessionExpiry: 10 }, /sso.sessionExpiry must be a duration/],
  [
    { rootCA: `${rootCertificates[0]}\n${rootCertificates[1]?.slice(0, 200)}` },
    /sso.rootCA must be a certificate/,
  ],
  [{ filterGroupsRegex: ['(?=a)'] }, /sso.filterGroupsRegex.*regular expression/],
  [{ rootCA: '/etc/ca.crt' }, /sso.rootCA must be a certificate/],
] as const)('%j is refused', ([changes, message]) => {
  expect(() => read(changes)).toThrow(message);
});
