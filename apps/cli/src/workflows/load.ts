import { errorAt, textAt, type JsonObject } from '@belay/core';
import type { Workflow } from '@belay/workflow';
import type { Terminal } from '../terminal.ts';
import { checkManifest } from './check.ts';
import { InvalidFiles, isError, showDiagnostics, type Diagnostic } from './diagnostic.ts';
import { differences } from './differences.ts';
import { isForeign, readManifests, type Manifest } from './files.ts';
import { unusedParameters, withOverrides, type Overrides } from './submission.ts';

export interface LoadOptions extends Overrides {
  readonly strict: boolean;
  readonly namespace: string | undefined;
}

export interface Loaded {
  readonly workflow: Workflow;
  /** As the user wrote it, with the overrides. */
  readonly document: JsonObject;
  /** Already shown. */
  readonly warnings: readonly string[];
}

/** The one Workflow in these files, ready to run. Shows every problem, and rejects if any is an error. */
export async function loadWorkflow(
  paths: readonly string[],
  options: LoadOptions,
  terminal: Terminal,
): Promise<Loaded> {
  const files = await Promise.all([...new Set(paths)].map(readManifests));
  const manifests = files.flatMap((file) => file.manifests);
  const chosen =
    manifests.find(({ value }) => value.kind === 'Workflow') ?? manifests.find((found) => !isForeign(found));
  const diagnostics = [
    ...files.flatMap((file) => file.diagnostics),
    ...manifests.filter((manifest) => manifest !== chosen).map(surplus),
  ];

  let loaded: Loaded | undefined;
  if (chosen !== undefined) {
    const document = withOverrides(chosen.value, options);
    const checked = await checkManifest({ ...chosen, value: document }, { ...options, aboutToRun: true });
    loaded = checked.workflow && {
      workflow: checked.workflow,
      document,
      warnings: checked.diagnostics.map(({ message }) => message),
    };
    const remarks = loaded
      ? differences(loaded.workflow, document, options.namespace).map(chosen.locate)
      : [];
    checked.diagnostics.concat(remarks).forEach((diagnostic) => diagnostics.push(diagnostic));
    unusedParameters(chosen.value, options).forEach((warning) => terminal.warning(warning));
  }
  showDiagnostics(diagnostics, terminal);
  if (loaded === undefined || diagnostics.some(isError)) throw new InvalidFiles(diagnostics);
  return loaded;
}

function surplus({ value, locate }: Manifest): Diagnostic {
  const kind = textAt(value, 'kind') ?? 'object with no kind';
  if (kind === 'UpgradePlan')
    return locate(errorAt(['kind'], 'this is a plan. Run it with belay upgrade --plan.'));
  const message =
    kind === 'Workflow'
      ? 'this is a second Workflow, and belay run takes one. Run each by itself.'
      : `belay run takes one Workflow, and would do nothing with this ${kind}. Remove it, or apply it in a resource step.`;
  return locate(errorAt(['kind'], message));
}
