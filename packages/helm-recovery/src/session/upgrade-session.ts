import type { PreparedUpgrade } from '../inputs/prepare.ts';
import type { Revision } from '../records/revision.ts';
import { ReleaseSession, type SessionOptions } from './release-session.ts';

export interface UpgradeOptions extends SessionOptions {
  /** `forward`, the default, repeats the upgrade. `rollback` first goes back to the last revision that worked. */
  readonly recovery?: 'forward' | 'rollback' | undefined;
  /** Leave a release alone that this upgrade would not change. */
  readonly skipIfCurrent?: boolean | undefined;
  /** `apply` also upgrades the chart's `crds/`. Helm by itself only creates them, on install. */
  readonly crds?: 'create' | 'apply' | undefined;
  /** Wait until the workloads, Jobs included, are ready, even without `--wait`. */
  readonly awaitReady?: boolean | undefined;
  /** Never roll back, whatever the flags say. */
  readonly forwardOnly?: boolean | undefined;
  /** Leave alone what failed revisions left, and what has drifted. */
  readonly keepLeftovers?: boolean | undefined;
  /** Give the chart's notes too. They may hold passwords. */
  readonly notes?: boolean | undefined;
}

/** A session that upgrades its release, and how far it has got. */
export class UpgradeSession extends ReleaseSession<UpgradeOptions> {
  /** Replaced once, by the same upgrade with the values that rotations have put in the release. */
  upgrade: PreparedUpgrade;
  wasRotated = false;
  attempts = 0;
  /** Whether the first attempt was an install. */
  installs = false;
  /** The dead revisions that were marked failed. */
  readonly unlocked: number[] = [];
  /** Whether the release has been rolled back since the latest attempt. */
  rolledBack = false;
  /** The last good revision as of before the latest attempt, so never the one that the attempt wrote. */
  lastGood: Revision | undefined;

  constructor(upgrade: PreparedUpgrade, options: UpgradeOptions) {
    super(upgrade.cluster, upgrade.release, options, 'wait');
    this.upgrade = upgrade;
  }
}
