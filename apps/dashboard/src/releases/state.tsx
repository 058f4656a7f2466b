import type { VNode } from 'preact';
import type { Release } from '../api/schemas.ts';
import { Badge } from '../components/badge.tsx';

/** Helm's own status may be `deployed` for a release that it can no longer upgrade. */
export function ReleaseState({ release: { state, blocked, findings } }: { release: Release }): VNode {
  if (blocked) return <Badge state={`${state}, blocked`} tone="bad" />;
  return state === 'deployed' && findings.length > 0 ? (
    <Badge state={`${state}, with findings`} tone="warn" />
  ) : (
    <Badge state={state} />
  );
}
