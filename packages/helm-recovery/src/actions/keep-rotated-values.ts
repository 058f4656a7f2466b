import type { History } from '../records/history.ts';
import { withRotatedValues } from '../rotation/keep-values.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';

/** From here on, the session's upgrade has the certificates that rotations have put in the release. */
export async function keepRotatedValues(session: UpgradeSession, history: History): Promise<void> {
  const rotated = await session.request(({ calls }) => withRotatedValues(session.upgrade, calls, history));
  if (rotated.kept.size > 0) session.say(`keeping the rotated ${[...rotated.kept.keys()].join(', ')}`);
  session.upgrade = rotated.upgrade;
  session.wasRotated = rotated.wasRotated;
}
