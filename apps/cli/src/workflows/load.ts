import { errorAt, isError, metadataOf, objectAt, stringifyJson, textAt, type JsonObject } from '@belay/core';
import { validators } from '@belay/runner';
import {
  readWorkflow,
  submitted,
  templateKinds,
  type TemplateFinder,
  type Workflow,
  type WorkflowStatus,
} from '@belay/workflow';
import type { Terminal } from '../terminal.ts';
import { inFileOrder, InvalidFiles, showDiagnostics, type Diagnostic } from './diagnostic.ts';
import { isForeign, readManifests, type Manifest } from './files.ts';
import { limitationsOf } from './limitations.ts';
import { isLocalObject, LocalObjects } from './local-objects.ts';
import { unusedParameters, withOverrides, type Overrides } from './submission.ts';

/** What is in the files of a run, before the Workflow in them is checked. */
export interface RunFiles {
  /** The Workflow, with the command line's overrides. `written` is without them. */
  readonly manifest: Manifest;
  readonly written: JsonObject;
  readonly localObjects: LocalObjects;
  readonly diagnostics: readonly Diagnostic[];
}

export interface LoadOptions extends Overrides {
  readonly strict: boolean;
  readonly namespace: string | undefined;
  /** Nothing waits in one, so it may pass a suspend step that only a person could end. */
  readonly dryRun?: boolean | undefined;
  readonly find: TemplateFinder;
  readonly stored: WorkflowStatus | undefined;
}

export interface LoadedWorkflow {
  readonly workflow: Workflow;
  /** The warnings that have been shown already. */
  readonly warnings: readonly string[];
}

/** If the files hold nothing that could be a Workflow, this shows what is wrong and rejects. */
export async function readRunFiles(
  paths: readonly string[],
  overrides: Overrides,
  terminal: Terminal,
): Promise<RunFiles> {
  const files = await Promise.all([...new Set(paths)].map(readManifests));
  const manifests = files.flatMap((file) => file.manifests);
  const others = manifests.filter((manifest) => !isLocalObject(manifest));
  const chosen =
    others.find(({ value }) => value.kind === 'Workflow') ??
    others.find((found) => !isForeign(found)) ??
    loneTemplateIn(manifests);
  const diagnostics = [
    ...files.flatMap((file) => file.diagnostics),
    ...(chosen || others.length > 0 ? others : manifests)
      .filter((manifest) => manifest !== chosen)
      .map(unusedManifest),
  ];
  if (chosen === undefined) {
    showDiagnostics(diagnostics, terminal);
    throw new InvalidFiles(diagnostics);
  }
  const manifest = { ...chosen, value: withOverrides(chosen.value, overrides) };
  return { manifest, written: chosen.value, localObjects: new LocalObjects(manifests), diagnostics };
}

/** The Workflow, ready to run. Shows every problem, and rejects if any is an error. */
export async function loadWorkflow(
  files: RunFiles,
  options: LoadOptions,
  terminal: Terminal,
): Promise<LoadedWorkflow> {
  const { value: document, locate } = files.manifest;
  const { workflow, problems } = await readWorkflow(document, { ...options, aboutToRun: true, validators });
  const whole = stringifyJson(workflow ?? document);
  const diagnostics = [
    ...files.diagnostics,
    ...inFileOrder(problems.map(locate)),
    ...(workflow
      ? [...limitationsOf(workflow, document, options).map(locate), ...files.localObjects.review(whole)]
      : []),
  ];
  const declaring = workflow?.spec.workflowTemplateRef ? {} : files.written;
  for (const warning of unusedParameters(declaring, whole, options)) terminal.warning(warning);
  showDiagnostics(diagnostics, terminal);
  if (workflow === undefined || diagnostics.some(isError)) throw new InvalidFiles(diagnostics);
  return { workflow, warnings: problems.map(({ message }) => message) };
}

/** The only template, or the only one with an entrypoint, as a Workflow. Its spec stays in place, so that problems have their lines. */
function loneTemplateIn(manifests: readonly Manifest[]): Manifest | undefined {
  const templates = manifests.filter(({ value }) => templateKinds.some((kind) => kind === value.kind));
  const [lone, ...others] =
    templates.length > 1 ? templates.filter(({ value }) => textAt(value, 'spec', 'entrypoint')) : templates;
  if (lone === undefined || others.length > 0) return undefined;
  const { name, generateName, namespace } = metadataOf(lone.value);
  const metadata = {
    ...(name ? objectAt(submitted(lone.value, Date.now()), 'metadata') : { generateName }),
    namespace,
  };
  return { ...lone, value: { ...lone.value, kind: 'Workflow', metadata } };
}

function unusedManifest({ value, locate }: Manifest): Diagnostic {
  const kind = textAt(value, 'kind') ?? 'object with no kind';
  if (kind === 'UpgradePlan')
    return locate(errorAt(['kind'], 'this is a plan. Run it with belay upgrade --plan.'));
  const message =
    kind === 'Workflow'
      ? 'this is a second Workflow, and belay run takes one. Run each by itself.'
      : kind.endsWith('WorkflowTemplate')
        ? `belay run takes one Workflow. To run this ${kind}, give it alone, or add a Workflow whose workflowTemplateRef names it.`
        : `belay run takes one Workflow, and would do nothing with this ${kind}. Remove it, or apply it in a resource step.`;
  return locate(errorAt(['kind'], message));
}
