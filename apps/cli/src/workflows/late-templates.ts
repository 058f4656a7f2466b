import { BelayError, formatPath } from '@belay/core';
import type { attendant } from '@belay/runner';
import type { Workflow } from '@belay/workflow';
import { differences, expectNoContainers } from './differences.ts';

type Attendant = ReturnType<typeof attendant>;

interface Review {
  readonly workflow: Workflow;
  readonly sandbox: boolean;
  readonly onWarning: (warning: string) => void;
}

/** What a reference with a tag leads to is unknown when a run starts. This reviews it on arrival, as the rest was then. */
export function reviewingLateTemplates(
  inner: Attendant,
  { workflow, sandbox, onWarning }: Review,
): Attendant {
  return {
    ...inner,
    async attend(errand, attention) {
      const reply = await inner.attend(errand, attention);
      if (reply.templates === undefined) return reply;
      const { serviceAccountName } = workflow.spec;
      const late = { ...workflow, spec: { serviceAccountName }, imported: reply.templates };
      if (sandbox) expectNoContainers(late);
      for (const { severity, path, message } of differences(late, {}, undefined)) {
        const text = `${formatPath(path)}: ${message}`;
        if (severity === 'error') throw new BelayError('InvalidWorkflow', text);
        onWarning(text);
      }
      return reply;
    },
  };
}
