import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { Activity } from './activity.ts';

test('another view of the memory sees who is active, and the heartbeat', () => {
  const [a, b, c] = [randomUUID(), randomUUID(), randomUUID()];
  const activity = new Activity();
  const seen = new Activity(activity.memory);
  for (const uid of [a, b, b]) activity.set(uid, true);
  activity.delete(a);
  expect(seen.uids).toEqual({ active: [b], heavy: [b] });
  for (const uid of [c, a, b]) activity.set(uid, uid === a);
  expect(seen.uids).toEqual({ active: [c, b, a], heavy: [a] });

  const before = seen.heartbeat;
  activity.beat();
  expect(seen.heartbeat).not.toBe(before);
});
