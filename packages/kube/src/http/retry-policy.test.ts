import { BelayError } from '@belay/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ApiError, connectionError } from './api-error.ts';
import { retryPause, type RetryState } from './retry-policy.ts';

const calm: RetryState = {
  failures: 1,
  failingFor: 0,
  everAnswered: true,
  sinceRecovery: Infinity,
  retryForever: false,
  jitter: 0,
};
const system = (code: string) => connectionError('server', Object.assign(new Error(code), { code }));
const status = (code: number, message = '') => new ApiError(code, { message, details: { name: 'a' } });
const day = 86_400_000;

test.each<[string, unknown, Partial<RetryState>, number]>([
  ['a lost connection', system('ECONNRESET'), {}, Infinity],
  ['a server that never answered', system('ECONNREFUSED'), { everAnswered: false }, 15_000],
  ['a wrong certificate', system('DEPTH_ZERO_SELF_SIGNED_CERT'), { everAnswered: false }, 0],
  ['a certificate that was right before', system('ERR_TLS_CERT_ALTNAME_INVALID'), {}, 60_000],
  ['429', status(429), {}, Infinity],
  ['500', status(500), {}, 60_000],
  ['502', status(502), {}, 60_000],
  ['503', status(503), {}, 60_000],
  ['504', status(504), {}, 60_000],
  ['503 in a wait', status(503), { retryForever: true }, Infinity],
  ['501', status(501), { retryForever: true }, 0],
  ['500 for a bad patch', status(500, 'failed to create typed patch object'), { retryForever: true }, 0],
  ['500 for a huge object', status(500, 'etcdserver: request is too large'), {}, 0],
  ['400', status(400), { sinceRecovery: 0 }, 0],
  ['401', status(401), {}, 0],
  ['403', status(403), {}, 0],
  ['403 in a new namespace', status(403, 'error looking up service account a/default'), {}, 10_000],
  ['401 after a restart', status(401), { sinceRecovery: 0 }, 10_000],
  ['403 after a restart', status(403), { sinceRecovery: 0 }, 10_000],
  ['403 long after a restart', status(403), { sinceRecovery: 10_000 }, 0],
  ['an unknown path after a restart', new ApiError(404, '404 page not found'), { sinceRecovery: 0 }, 10_000],
  ['a missing object after a restart', status(404), { sinceRecovery: 0 }, 0],
  ['409', status(409), {}, 0],
  ['410', status(410), { retryForever: true }, 0],
  ['422', status(422), {}, 0],
  ['a failed plugin', new BelayError('CredentialsFailed', ''), { retryForever: true }, 0],
  ['a bug', new TypeError(''), { retryForever: true }, 0],
])('how long %s is tried again', (_name, error, state, window) => {
  const times = [0, 9999, 10_000, 14_999, 15_000, 59_999, 60_000, 365 * day];
  const retried = (failingFor: number) => retryPause(error, { ...calm, ...state, failingFor }) !== undefined;
  expect(times.filter(retried)).toEqual(times.filter((time) => time < window));
});

test.each([
  [1, undefined, 25],
  [2, undefined, 50],
  [5000, undefined, 500],
  [1, 3000, 3000],
  [1, day, 60_000],
])('after %d failures and a Retry-After of %s ms the pause is %d ms', (failures, retryAfter, pause) => {
  expect(retryPause(new ApiError(429, null, { retryAfter }), { ...calm, failures })).toBe(pause);
});

test('an outage is met with neither a busy loop nor a long sleep', () => {
  const jitters = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
  fc.assert(
    fc.property(fc.integer({ min: 1 }), jitters, (failures, jitter) => {
      const pause = retryPause(system('ECONNREFUSED'), { ...calm, failures, jitter });
      expect(pause).toBeGreaterThanOrEqual(25);
      expect(pause).toBeLessThanOrEqual(1000);
    }),
    { seed: 1 },
  );
});
