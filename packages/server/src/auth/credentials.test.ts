import { Socket } from 'node:net';
import { expect, test } from 'vitest';
import { checkSameOrigin } from '../http/origin.ts';
import { credentialOf } from './credentials.ts';
import { ownCookies } from './sso/cookies.ts';

const key = { name: 'oidc', key: 'id' };
const scope = { ownNamespace: 'belay', loginNamespace: 'belay', delegates: false };
const sso = { issuer: 'https://login.example.com', clientId: key, clientSecret: key, ...scope };
const session = `${ownCookies(sso).session.name}=secret`;

test.for([
  [{ authorization: 'Bearer a', cookie: session }, sso, { kind: 'header', authorization: 'Bearer a' }],
  [{ cookie: `authorization=Bearer a; ${session}` }, sso, { kind: 'session', cookie: 'secret' }],
  [
    { cookie: 'authorization=Bearer a', 'sec-fetch-site': 'same-origin' },
    sso,
    { kind: 'session', cookie: undefined },
  ],
  [{ cookie: session }, undefined, { kind: 'header', authorization: undefined }],
  [{ cookie: session }, { ...sso, redirectUrl: 'https://other/oauth2/callback' }, { kind: 'header' }],
  [
    { cookie: 'authorization=x; flag; authorization="Bearer v2:argo"; authorization="Bearer a=="' },
    undefined,
    { kind: 'token cookie', authorization: 'Bearer a==' },
  ],
] as const)('the headers %j present their credential', ([headers, settings, credential]) => {
  expect(credentialOf({ headers }, settings)).toMatchObject(credential);
});

test.for([
  ['GET', {}, true],
  ['GET', { 'sec-fetch-site': 'none' }, true],
  ['GET', { 'sec-fetch-site': 'same-site' }, false],
  ['GET', { origin: 'https://wiki.example.com' }, false],
  ['PUT', { 'sec-fetch-site': 'same-origin', origin: 'null' }, true],
  ['PUT', { origin: 'https://belay.example.com' }, true],
  ['PUT', { origin: 'http://localhost:2746', host: 'localhost:2746' }, true],
  ['PUT', {}, false],
  ['PUT', { origin: 'null' }, false],
  ['PUT', { origin: 'http://belay.example.com' }, false],
  ['PUT', { origin: 'https://belay.example.com:8443' }, false],
  ['POST', { 'sec-fetch-site': 'none' }, false],
  ['DELETE', { 'sec-fetch-site': 'cross-site', origin: 'https://belay.example.com' }, false],
] as const)('a %s with a cookie and %j is accepted: %s', ([method, headers, isAccepted]) => {
  const request = { method, headers: { host: 'belay.example.com', ...headers }, socket: new Socket() };
  let status = 200;
  try {
    checkSameOrigin(request);
  } catch (error) {
    status = Object(error).status;
  }
  expect(status).toBe(isAccepted ? 200 : 403);
});
