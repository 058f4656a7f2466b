import { podValidators, validators } from '@belay/runner';
import { readWorkflow, type ReadOptions, type Workflow } from '@belay/workflow';
import { inFileOrder, type Diagnostic } from './diagnostic.ts';
import type { Manifest } from './files.ts';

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
  const { workflow, problems } = await readWorkflow(value, {
    ...options,
    // A linter cannot know where it will run, and under the controller a step can have a pod.
    validators: options.aboutToRun ? validators : podValidators,
  });
  return { workflow, diagnostics: inFileOrder(problems.map(locate)) };
}
