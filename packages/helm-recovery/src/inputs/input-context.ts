import type { HelmFlags } from '../helm/arguments.ts';
import type { Helm } from '../helm/program.ts';

/** What is needed to read one upgrade's chart and values. */
export interface InputContext {
  readonly helm: Helm;
  readonly flags: HelmFlags;
  /** What relative paths start from. */
  readonly folder: string;
  /** A private folder for the copies. */
  readonly scratch: string;
  readonly signal: AbortSignal | undefined;
}
