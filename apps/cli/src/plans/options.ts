import type { PlanRunOptions } from '@belay/upgrade-plan';
import type { PlanFileOptions, SelectionOptions } from './load.ts';

/** The options of `belay upgrade --plan`. */
export interface PlanOptions extends PlanFileOptions, SelectionOptions {
  readonly dryRun: boolean;
  readonly policy: PlanRunOptions['policy'];
}
