import type { WorkflowStatus } from '../status/types.ts';
import { attemptOf, type Annotations } from './create-run-state.ts';

const failureAnnotation = 'belay/failure';

/** The annotation with which a runtime has a workflow stop its steps, run its exit handlers and end in Error. */
export function failureAnnotationFor(
  annotations: Annotations,
  stored: WorkflowStatus,
  message: string,
): Record<string, string> {
  return { [failureAnnotation]: failurePrefix(annotations, stored) + message };
}

/** The message of that annotation, unless the workflow has been retried since it was set. */
export function failureIn(annotations: Annotations, stored: WorkflowStatus): string | undefined {
  const [text, prefix] = [annotations?.[failureAnnotation], failurePrefix(annotations, stored)];
  return text?.startsWith(prefix) ? text.slice(prefix.length) : undefined;
}

function failurePrefix(annotations: Annotations, stored: WorkflowStatus): string {
  return `attempt ${attemptOf(annotations, stored)}: `;
}
