import { BelayError, describeProblem, isError } from '@belay/core';
import type { RequestHandler } from '@belay/runner';
import type { Workflow } from '@belay/workflow';
import { expectNoContainers, limitationsOf } from './limitations.ts';

interface Review {
  readonly workflow: Workflow;
  readonly sandbox: boolean;
  readonly onWarning: (warning: string) => void;
}

/** A template that is named by a tag is unknown when a run starts. This gives it the checks that the others had then. */
export function reviewingLateTemplates(
  inner: RequestHandler<'template'>,
  { workflow, sandbox, onWarning }: Review,
): RequestHandler<'template'> {
  return {
    async handle(request, context) {
      const imported = await inner.handle(request, context);
      const { serviceAccountName } = workflow.spec;
      const late = { ...workflow, spec: { serviceAccountName }, imported };
      if (sandbox) expectNoContainers(late);
      for (const problem of limitationsOf(late, {})) {
        if (isError(problem)) throw new BelayError('InvalidWorkflow', describeProblem(problem));
        onWarning(describeProblem(problem));
      }
      return imported;
    },
  };
}
