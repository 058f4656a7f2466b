import type { VNode } from 'preact';
import { Badge, type Tone } from '../components/badge.tsx';
import { Notice } from '../components/notices.tsx';
import type { CronWorkflow } from './requests.ts';

const tones: Record<CronWorkflow['state'], Tone> = {
  Active: 'good',
  Suspended: 'warn',
  Stopped: 'idle',
  Invalid: 'bad',
};

export function CronBadge({ cron: { state, problems } }: { cron: CronWorkflow }): VNode {
  return <Badge state={state} tone={state === 'Active' && problems.length > 0 ? 'warn' : tones[state]} />;
}

export function AssumedZoneNotice({ crons }: { crons: readonly CronWorkflow[] }): VNode | undefined {
  if (!crons.some(({ isZoneAssumed, nextRuns }) => isZoneAssumed && nextRuns.length > 0)) return undefined;
  return (
    <Notice tone="warn">
      <strong>UTC is assumed.</strong> A schedule without a <code>timezone</code> is in the controller's zone,
      which is UTC unless its <code>TZ</code> is set. Only the controller's own dashboard knows which.
    </Notice>
  );
}

export function zoneOf({ zone, isZoneAssumed }: CronWorkflow): string {
  return isZoneAssumed ? `${zone}, assumed` : zone;
}
