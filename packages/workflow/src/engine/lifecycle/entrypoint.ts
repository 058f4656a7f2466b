import { goRecords } from '../../spec/go-records.ts';
import { hooksOf } from '../../spec/template-library.ts';
import { isFailure, isFinished, type WorkflowPhase } from '../../status/types.ts';
import type { CancelScope } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { CallContext, CallResult } from '../flow/call.ts';
import { Daemons } from '../flow/daemons.ts';
import { Hooks } from '../flow/hooks.ts';
import type { RunState } from '../run-state.ts';

export interface WorkflowOutcome {
  readonly phase: WorkflowPhase;
  readonly message?: string | undefined;
}

/** A workflow's root node, with the workflow's own hooks and exit handler. */
export class Entrypoint {
  /** Whether the root node had finished under an earlier engine. */
  readonly hadEnded: boolean;
  readonly #run: RunState;
  readonly #context: CallContext;
  readonly #hooks: Hooks;

  constructor(run: RunState, cancelScope: CancelScope) {
    const root = run.nodes.named(run.metadata.name ?? '');
    this.hadEnded = root !== undefined && isFinished(root);
    this.#run = run;
    this.#context = {
      name: run.metadata.name ?? '',
      boundary: undefined,
      templateScope: run.library.local,
      after: () => [],
      caller: run.globals.fresh(),
      parent: undefined,
      locals: () => undefined,
      cancelScope,
      parallelism: undefined,
      daemons: new Daemons(run.scheduler),
      depth: 0,
    };
    this.#hooks = new Hooks(run, this.#context, hooksOf(run.spec));
  }

  /** Returns once the root node and every step under it have ended. */
  *run(): Routine<WorkflowOutcome> {
    const { nodes, spec, scheduler, globals, invoke } = this.#run;
    const { name, daemons, cancelScope } = this.#context;
    // A hook's expression may read global outputs or the duration, so it is evaluated again after every event.
    const fireHooks = (): void => this.#fireHooks(false);
    const listeners = this.#hooks.areWaiting
      ? [nodes.whenCreated(name, fireHooks), scheduler.whenIdle(fireHooks)]
      : [];
    const reference = { template: spec.entrypoint, arguments: globals.arguments };
    const root = yield* invoke({ ...this.#context, reference });
    for (const stopListening of listeners) stopListening();
    yield* daemons.stop();
    return outcomeOf(root, cancelScope, 'entry');
  }

  /** A failed exit handler fails a workflow that had succeeded. A successful one never rescues a failure. */
  *runExitHandlers(outcome: WorkflowOutcome): Routine<WorkflowOutcome> {
    const { spec, globals, exitScope } = this.#run;
    const hooks = hooksOf(spec);
    if (Object.keys(hooks).length === 0) return outcome;
    exposeResult(this.#run, outcome.phase);
    this.#fireHooks(true);
    yield* this.#hooks.awaitFired();
    const handler = yield* this.#hooks.runExitHook(globals.fresh(), []);
    yield* this.#context.daemons.stop();
    const handlerCounts = handler !== undefined || (hooks.exit && exitScope.cancellation);
    return outcome.phase === 'Succeeded' && handlerCounts ? outcomeOf(handler, exitScope, 'exit') : outcome;
  }

  #fireHooks(hasEnded: boolean): void {
    const root = this.#run.nodes.named(this.#context.name);
    if (root !== undefined) this.#hooks.fire(root, this.#run.globals.fresh(), hasEnded);
  }
}

function outcomeOf(node: CallResult, cancelScope: CancelScope, role: 'entry' | 'exit'): WorkflowOutcome {
  if (node === undefined) return { phase: 'Failed', message: cancelScope.cancellation?.message };
  const { phase, message, type, outputs, hostNodeName } = node;
  if (!isFailure(phase)) return { phase: 'Succeeded' };
  // Scripts compare the message of a workflow that was stopped. What its step was waiting for stays in the node.
  const { cancellation } = cancelScope;
  if (cancellation?.reason === 'Shutdown' && message?.startsWith(cancellation.message))
    return { phase, message: cancellation.message };
  // Argo's phrase for a pod that could not be made.
  const isUnmade = phase === 'Error' && type === 'Pod' && !(outputs?.exitCode ?? hostNodeName);
  return { phase, message: isUnmade ? `error in ${role} template execution: ${message}` : message };
}

/** Sets `workflow.status` and `workflow.failures`. The second is a JSON list inside a JSON string, with `null` for none. */
export function exposeResult({ nodes, metadata, globals }: RunState, status: WorkflowPhase): void {
  // A restart must give the same list. By then the hooks have nodes too, and the order of creation is lost.
  const failures = [...nodes.all()]
    .filter(({ phase, name }) => isFailure(phase) && !name.startsWith(`${metadata.name}.hooks.`))
    .filter((node) => !nodes.isInExitHandler(node))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, displayName, message = '', phase, finishedAt, ...node }) => {
      const templateName = node.templateName ?? node.templateRef?.template ?? '';
      return {
        displayName,
        message,
        templateName,
        phase,
        podName: nodes.podName(name, templateName),
        finishedAt,
      };
    });
  globals.result = {
    phase: status,
    failures: JSON.stringify(failures.length > 0 ? goRecords(failures) : 'null'),
  };
}
