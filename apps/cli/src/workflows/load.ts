import { errorAt, isError, stringifyJson, textAt, type JsonObject } from '@belay/core';
import { validators } from '@belay/runner';
import { readWorkflow, type TemplateFinder, type Workflow, type WorkflowStatus } from '@belay/workflow';
import type { Terminal } from '../terminal.ts';
import { Companions, isCompanion } from './companions.ts';
import { inFileOrder, InvalidFiles, showDiagnostics, type Diagnostic } from './diagnostic.ts';
import { differences } from './differences.ts';
import { isForeign, readManifests, type Manifest } from './files.ts';
import { unusedParameters, withOverrides, type Overrides } from './submission.ts';

/** What is in the files of a run, before the Workflow in them is checked. */
export interface Given {
  /** With the overrides. */
  readonly manifest: Manifest;
  readonly written: JsonObject;
  readonly companions: Companions;
  readonly diagnostics: readonly Diagnostic[];
}

export interface LoadOptions extends Overrides {
  readonly strict: boolean;
  readonly namespace: string | undefined;
  readonly find: TemplateFinder;
  readonly stored: WorkflowStatus | undefined;
}

export interface Loaded {
  readonly workflow: Workflow;
  /** Already shown. */
  readonly warnings: readonly string[];
}

/** Shows what is wrong, and rejects, unless the files hold something to take for a Workflow. */
export async function readGiven(
  paths: readonly string[],
  overrides: Overrides,
  terminal: Terminal,
): Promise<Given> {
  const files = await Promise.all([...new Set(paths)].map(readManifests));
  const manifests = files.flatMap((file) => file.manifests);
  const others = manifests.filter((manifest) => !isCompanion(manifest));
  const chosen =
    others.find(({ value }) => value.kind === 'Workflow') ?? others.find((found) => !isForeign(found));
  const diagnostics = [
    ...files.flatMap((file) => file.diagnostics),
    ...(chosen || others.length > 0 ? others : manifests)
      .filter((manifest) => manifest !== chosen)
      .map(surplus),
  ];
  if (chosen === undefined) {
    showDiagnostics(diagnostics, terminal);
    throw new InvalidFiles(diagnostics);
  }
  const manifest = { ...chosen, value: withOverrides(chosen.value, overrides) };
  return { manifest, written: chosen.value, companions: new Companions(manifests), diagnostics };
}

/** The Workflow, ready to run. Shows every problem, and rejects if any is an error. */
export async function loadWorkflow(given: Given, options: LoadOptions, terminal: Terminal): Promise<Loaded> {
  const { value: document, locate } = given.manifest;
  const { workflow, problems } = await readWorkflow(document, { ...options, aboutToRun: true, validators });
  const whole = stringifyJson(workflow ?? document);
  const diagnostics = [
    ...given.diagnostics,
    ...inFileOrder(problems.map(locate)),
    ...(workflow
      ? [...differences(workflow, document, options.namespace).map(locate), ...given.companions.review(whole)]
      : []),
  ];
  const declaring = workflow?.spec.workflowTemplateRef ? {} : given.written;
  for (const warning of unusedParameters(declaring, whole, options)) terminal.warning(warning);
  showDiagnostics(diagnostics, terminal);
  if (workflow === undefined || diagnostics.some(isError)) throw new InvalidFiles(diagnostics);
  return { workflow, warnings: problems.map(({ message }) => message) };
}

function surplus({ value, locate }: Manifest): Diagnostic {
  const kind = textAt(value, 'kind') ?? 'object with no kind';
  if (kind === 'UpgradePlan')
    return locate(errorAt(['kind'], 'this is a plan. Run it with belay upgrade --plan.'));
  const message =
    kind === 'Workflow'
      ? 'this is a second Workflow, and belay run takes one. Run each by itself.'
      : kind.endsWith('WorkflowTemplate')
        ? `belay run takes one Workflow. To run this ${kind}, add a Workflow whose workflowTemplateRef names it.`
        : `belay run takes one Workflow, and would do nothing with this ${kind}. Remove it, or apply it in a resource step.`;
  return locate(errorAt(['kind'], message));
}
