import { askHelmVersion, readHelmCommandLine, type HelmCommandLine } from '@belay/helm-recovery';
import type { SelectionOptions } from '../plans/load.ts';
import { usage } from './policy.ts';

/** The options of a command that takes either a release and a chart, or a plan. */
export interface ReleaseOrPlanOptions extends SelectionOptions {
  readonly plan?: string | undefined;
  readonly environment?: string | undefined;
  readonly wave?: readonly string[] | undefined;
}

/** Also starts to ask Helm for its version, which takes a while. */
export function readUpgradeLine(args: readonly string[]): HelmCommandLine {
  const given = readHelmCommandLine(args);
  return { ...given, cluster: { ...given.cluster, helmVersion: askHelmVersion(process.env) } };
}

export function releaseAndChart(
  command: string,
  { operands: [name, chart, ...extra] }: HelmCommandLine,
  { only, selector, environment, wave }: ReleaseOrPlanOptions,
): { name: string; chart: string } {
  if (name === undefined || chart === undefined || extra.length > 0)
    throw usage(`belay ${command} takes a release and a chart, or --plan`, 'Add --help to see the usage.');
  if (only ?? selector ?? environment)
    throw usage(
      `belay ${command} takes --only, --selector and --environment only with --plan`,
      'Leave them out.',
    );
  if (wave) throw usage(`belay ${command} takes --wave only with --plan`, 'Leave it out.');
  return { name, chart };
}
