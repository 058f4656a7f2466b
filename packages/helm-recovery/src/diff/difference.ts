import type { JsonObject } from '@belay/core';

/** One thing that an upgrade would do to one object. */
export interface Difference {
  /** Such as `Deployment.apps web`. */
  readonly object: string;
  /**
   * `recreate`: it is made anew, or has to be. `keep`: the release lets go of it, and it stays. `run`: a hook that
   * has not changed. `ignore`: a CRD in `crds/` that Helm leaves as it is.
   */
  readonly action: 'add' | 'change' | 'remove' | 'recreate' | 'keep' | 'run' | 'ignore';
  /** `chart`: the chart or its values ask for it. `drift`: it undoes what someone did to the live object. */
  readonly cause: 'chart' | 'drift';
  /** For a hook: when it runs, such as `pre-upgrade`. */
  readonly hook?: string | undefined;
  /** Whether data would be deleted with it. */
  readonly holdsData: boolean;
  /** Why the upgrade would fail on it. */
  readonly refusal?: string | undefined;
  readonly note?: string | undefined;
  /** A unified diff. The contents of Secrets are hidden wherever they appear; other values show. */
  readonly diff: readonly string[];
}

/** A difference before its objects are printed. It holds Secrets: never log it. */
export interface Comparison extends Omit<Difference, 'object' | 'diff' | 'holdsData'> {
  readonly declared: JsonObject;
  readonly from?: JsonObject | undefined;
  readonly to?: JsonObject | undefined;
  readonly holdsData?: boolean | undefined;
}
