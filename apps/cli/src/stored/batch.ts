import type { JsonObject } from '@belay/core';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import type { Terminal } from '../terminal.ts';
import { oneOrList, printForPrograms } from './output.ts';
import { forCommandLine, type StoredWorkflow } from './session.ts';
import { nameOf, phaseOf } from './state.ts';
import { isWaiting, waitForAll, type WaitingOptions } from './wait.ts';

export interface Batch {
  readonly changes: readonly { readonly name: string; readonly apply: () => Promise<StoredWorkflow> }[];
  /** As in `workflow NAME submitted`. */
  readonly done: string;
  /** Whether the result is a list even if it has one workflow. */
  readonly isList?: boolean | undefined;
  /** Whether a wait is satisfied by a workflow that fails. */
  readonly acceptsFailure?: boolean | undefined;
}

/** Makes each change, waits if asked to, and prints the result. One that fails does not hold back the others. */
export async function applyAndReport(
  { changes, done, isList = false, acceptsFailure }: Batch,
  options: WaitingOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const changed: StoredWorkflow[] = [];
  for (const { name, apply } of changes) {
    try {
      const workflow = await apply();
      changed.push(workflow);
      const line = `workflow ${nameOf(workflow.object)} ${done}`;
      if (options.output === undefined || options.output === 'wide') terminal.result([line]);
      else if (isWaiting(options)) terminal.note(line);
    } catch (thrown) {
      const cause = forCommandLine(thrown);
      const error = cause.object === undefined ? cause.about(`workflow ${name}`) : cause;
      if (changes.length === 1 || error.code === 'Interrupted') throw error;
      terminal.error(error.message);
    }
  }
  const workflows: JsonObject[] = isWaiting(options)
    ? await waitForAll(changed, options, terminal)
    : changed.map(({ object }) => object);
  await printForPrograms(oneOrList(workflows, isList || changes.length > 1), options, terminal);
  const hasFailed =
    isWaiting(options) && !acceptsFailure && workflows.some((workflow) => phaseOf(workflow) !== 'Succeeded');
  return hasFailed || changed.length < changes.length ? exitStatus.failed : exitStatus.done;
}
