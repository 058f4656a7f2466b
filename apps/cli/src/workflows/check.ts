import { errorAt, textAt } from '@belay/core';
import { validators } from '@belay/runner';
import { readWorkflow, type ReadOptions, type Workflow } from '@belay/workflow';
import type { Diagnostic } from './diagnostic.ts';
import type { Manifest } from './files.ts';

const otherArgoKinds = [
  'WorkflowTemplate',
  'ClusterWorkflowTemplate',
  'CronWorkflow',
  'WorkflowEventBinding',
];

export interface Checked {
  /** Undefined when any diagnostic is an error. */
  readonly workflow: Workflow | undefined;
  readonly diagnostics: Diagnostic[];
}

/** Every problem of one Workflow, in the order of the file. */
export async function checkManifest(
  { value, locate }: Manifest,
  options: Omit<ReadOptions, 'validators'>,
): Promise<Checked> {
  const kind = textAt(value, 'kind') ?? '';
  if (otherArgoKinds.includes(kind)) {
    const refusal = errorAt(
      ['kind'],
      `'${kind}' is not supported by Belay. Put its templates in a Workflow.`,
    );
    return { workflow: undefined, diagnostics: [locate(refusal)] };
  }
  const { workflow, problems } = await readWorkflow(value, { ...options, validators });
  const diagnostics = problems.map(locate).toSorted((a, b) => a.line - b.line || a.column - b.column);
  return { workflow, diagnostics };
}
