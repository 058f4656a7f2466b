import { errorAt, type Problem } from '@belay/core';
import type { HelmCommandLine } from '@belay/helm-recovery';
import {
  inCluster,
  inEnvironment,
  pickClusters,
  readPlan,
  selectComponents,
  type FleetCluster,
  type Plan,
} from '@belay/upgrade-plan';
import { usage } from '../helm/policy.ts';
import type { CommonOptions } from '../options.ts';
import { contextsOf, forContext } from '../several-contexts.ts';
import type { Terminal } from '../terminal.ts';
import { inFileOrder, InvalidFiles, showDiagnostics, type Diagnostic } from '../workflows/diagnostic.ts';
import { isPlanManifest, readManifests } from '../workflows/files.ts';

export interface PlanFileOptions extends CommonOptions {
  readonly plan: string;
  readonly environment?: string | undefined;
  readonly wave?: readonly string[] | undefined;
}

export interface SelectionOptions {
  readonly only?: readonly string[] | undefined;
  readonly selector?: readonly string[] | undefined;
}

export interface PlanTarget {
  /** As the chosen environment, or this cluster of the fleet, has it. */
  readonly plan: Plan;
  /** The command's options, with that one's context and namespace. */
  readonly target: PlanFileOptions;
  /** Only for a fleet's plan. */
  readonly cluster?: FleetCluster | undefined;
}

/** Shows problems that were found later, at their lines in the file, and gives the error to throw. */
export type Reject = (problems: readonly Problem[]) => InvalidFiles;

export interface LoadedTargets {
  readonly targets: readonly [PlanTarget, ...PlanTarget[]];
  /** Whether the plan is a fleet's, or several contexts are given. */
  readonly isForSeveral: boolean;
  readonly reject: Reject;
}

/** For a command that writes a plan's files, which belong to one cluster. */
export async function loadPlan(
  options: PlanFileOptions,
  line: HelmCommandLine,
  terminal: Terminal,
): Promise<PlanTarget & { readonly reject: Reject }> {
  const { plan, reject } = await readPlanFile(options, terminal);
  if (plan.clusters.length > 0)
    throw usage(
      `${options.plan} is the plan of a fleet, whose clusters would all get the keys and files that are written for one`,
      'Give the certificates of each cluster a plan of their own. Upgrades of the fleet keep what that rotates.',
    );
  return { ...inEnvironmentOf(plan, options, line, {}), reject };
}

/** The plan for each cluster that the options choose. */
export async function loadTargets(
  options: PlanFileOptions & SelectionOptions,
  line: HelmCommandLine,
  terminal: Terminal,
): Promise<LoadedTargets> {
  const { plan, reject } = await readPlanFile(options, terminal);
  const isFleet = plan.clusters.length > 0;
  if (options.wave && !isFleet) throw usage("--wave is for a plan that has 'clusters'", 'Leave it out.');
  const [first, ...others] = isFleet
    ? inFleet(plan, options, line)
    : (options.contexts?.map((context) => forContext(options, context)) ?? [options]).map((one) =>
        inEnvironmentOf(plan, one, line, options),
      );
  if (first === undefined) throw new Error('no cluster was chosen');
  return { targets: [first, ...others], isForSeveral: isFleet || others.length > 0, reject };
}

/** Reads the one plan in a file. Shows every problem, and rejects if there is any. */
async function readPlanFile(
  options: PlanFileOptions,
  terminal: Terminal,
): Promise<{ plan: Plan; reject: Reject }> {
  const reject = (found: readonly Diagnostic[]): InvalidFiles => {
    const diagnostics = inFileOrder(found);
    showDiagnostics(diagnostics, terminal);
    return new InvalidFiles(diagnostics, 'InvalidPlan');
  };
  const { manifests, diagnostics } = await readManifests(options.plan);
  const chosen = manifests.find(isPlanManifest) ?? manifests.find(({ value }) => value.components);
  const message = chosen
    ? 'a plan file holds one plan and nothing else. Move this to a file of its own.'
    : "this is not a plan. One starts with 'apiVersion: belay/v1' and 'kind: UpgradePlan'.";
  const unusedManifest = manifests
    .filter((found) => found !== chosen)
    .map(({ locate }) => locate(errorAt([], message)));
  if (chosen === undefined) throw reject([...diagnostics, ...unusedManifest]);

  const { plan, problems } = readPlan(chosen.value);
  const all = [...diagnostics, ...unusedManifest, ...problems.map(chosen.locate)];
  if (plan === undefined || all.length > 0) throw reject(all);
  return { plan, reject: (later) => reject(later.map(chosen.locate)) };
}

function inEnvironmentOf(
  whole: Plan,
  options: PlanFileOptions,
  line: HelmCommandLine,
  selection: SelectionOptions,
): PlanTarget {
  const { plan, environment } = inEnvironment(whole, options.environment);
  const target = environment ? targetOf('environment', environment, options, line) : options;
  return { plan: selected(plan, selection), target };
}

function inFleet(
  whole: Plan,
  options: PlanFileOptions & SelectionOptions,
  line: HelmCommandLine,
): PlanTarget[] {
  const { environment, wave, only, selector } = options;
  if (line.cluster.server || process.env.HELM_KUBEAPISERVER)
    throw usage(
      "a fleet's clusters are reached by their contexts",
      'Leave out --kube-apiserver and HELM_KUBEAPISERVER.',
    );
  const choice = { context: contextsOf(options, line), wave, environment: environment ? [environment] : [] };
  // Selected first, since a component may be enabled in only some of the clusters.
  const plan = selected(whole, options);
  const targets = pickClusters(plan.clusters, choice).map((cluster) => ({
    cluster,
    plan: inCluster(plan, cluster),
    target: targetOf(
      'cluster',
      { ...cluster, name: cluster.context },
      forContext(options, cluster.context),
      line,
    ),
  }));
  const enabled = new Set(targets.flatMap((each) => each.plan.components.map(({ id }) => id)));
  const named = selected(whole, { only: only ?? [] }).components.find(({ id }) => !enabled.has(id));
  if (named || (selector && enabled.size === 0))
    throw usage(
      `${named?.id ?? 'what --selector matches'} is enabled in none of these clusters`,
      'Choose other components or clusters.',
    );
  return targets;
}

function selected(plan: Plan, { only, selector }: SelectionOptions): Plan {
  return only || selector ? selectComponents(plan, only ?? [], selector) : plan;
}

function targetOf(
  kind: 'environment' | 'cluster',
  owner: Pick<CommonOptions, 'context' | 'namespace'> & { readonly name: string },
  options: PlanFileOptions,
  { cluster }: HelmCommandLine,
): PlanFileOptions {
  const agreed = (field: 'context' | 'namespace'): string | undefined => {
    const [wanted, given] = [owner[field], options[field] ?? cluster[field]];
    if (wanted === undefined || given === undefined || given === wanted) return wanted ?? options[field];
    const reason = `the ${kind} ${owner.name} is for the ${field} ${wanted}, and the command line names ${given}`;
    throw usage(reason, `Leave that option out, or choose another ${kind}.`);
  };
  return { ...options, context: agreed('context'), namespace: agreed('namespace') };
}

/** For a command that acts on a plan's components, and so takes no release, chart or flag for one. */
export async function loadSelection(
  options: PlanFileOptions & SelectionOptions,
  line: HelmCommandLine,
  terminal: Terminal,
): Promise<LoadedTargets> {
  const flags = [...new Set(line.helmArgs.map((flag) => flag.replace(/=.*/s, '')))];
  const remedy = flags.includes('--labels')
    ? 'To pick components by label, write --selector.'
    : "Set it for each component, in its own field or in 'helmArgs'.";
  if (flags.length > 0) throw usage(`${flags.join(', ')} cannot be used with --plan`, remedy);
  if (line.operands.length > 0)
    throw usage('--plan takes no release and no chart', 'Pick components with --only.');
  return loadTargets(options, line, terminal);
}
