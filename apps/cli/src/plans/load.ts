import { errorAt, type Problem } from '@belay/core';
import type { HelmCommandLine } from '@belay/helm-recovery';
import { inEnvironment, readPlan, selectComponents, type Environment, type Plan } from '@belay/upgrade-plan';
import { usage } from '../helm/policy.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { inFileOrder, InvalidFiles, showDiagnostics, type Diagnostic } from '../workflows/diagnostic.ts';
import { isPlanManifest, readManifests } from '../workflows/files.ts';

export interface PlanFileOptions extends CommonOptions {
  readonly plan: string;
  readonly environment?: string | undefined;
}

export interface SelectionOptions {
  readonly only?: readonly string[] | undefined;
  readonly selector?: readonly string[] | undefined;
}

export interface LoadedPlan {
  /** As the chosen environment has it. */
  readonly plan: Plan;
  /** The command's options, with that environment's context and namespace. */
  readonly target: PlanFileOptions;
  /** Shows problems that were found later, at their lines in the file, and gives the error to throw. */
  readonly reject: (problems: readonly Problem[]) => InvalidFiles;
}

/** Reads the one plan in a file. Shows every problem, and rejects if there is any. */
export async function loadPlan(
  options: PlanFileOptions,
  line: HelmCommandLine,
  terminal: Terminal,
): Promise<LoadedPlan> {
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
  const { plan: narrowed, environment } = inEnvironment(plan, options.environment);
  const target = environment ? targetOf(environment, options, line) : options;
  return { plan: narrowed, target, reject: (later) => reject(later.map(chosen.locate)) };
}

function targetOf(
  environment: Environment,
  options: PlanFileOptions,
  { cluster }: HelmCommandLine,
): PlanFileOptions {
  const agreed = (field: 'context' | 'namespace'): string | undefined => {
    const [wanted, given] = [environment[field], options[field] ?? cluster[field]];
    if (wanted === undefined || given === undefined || given === wanted) return wanted ?? options[field];
    const reason = `the environment ${environment.name} is for the ${field} ${wanted}, and the command line names ${given}`;
    throw usage(reason, 'Leave that option out, or choose another environment.');
  };
  return { ...options, context: agreed('context'), namespace: agreed('namespace') };
}

/** For a command that acts on a plan's components, and so takes no release, chart or flag for one. */
export async function loadSelection(
  options: PlanFileOptions & SelectionOptions,
  line: HelmCommandLine,
  terminal: Terminal,
): Promise<LoadedPlan> {
  const flags = [...new Set(line.helmArgs.map((flag) => flag.replace(/=.*/s, '')))];
  const remedy = flags.includes('--labels')
    ? 'To pick components by label, write --selector.'
    : "Set it for each component, in its own field or in 'helmArgs'.";
  if (flags.length > 0) throw usage(`${flags.join(', ')} cannot be used with --plan`, remedy);
  if (line.operands.length > 0)
    throw usage('--plan takes no release and no chart', 'Pick components with --only.');
  const loaded = await loadPlan(options, line, terminal);
  const { only, selector } = options;
  return only || selector ? { ...loaded, plan: selectComponents(loaded.plan, only ?? [], selector) } : loaded;
}
