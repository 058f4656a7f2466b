import type { WorkflowStatus } from '../status/types.ts';
import { attemptAnnotation, hasStarted } from './create-run-state.ts';

type Annotations = Readonly<Record<string, string | undefined>> | undefined;

const failureAnnotation = 'belay/failure';

/** The annotation with which a runtime has a running workflow stop its steps, run its exit handlers and end in Error. */
export function failureAnnotationFor(annotations: Annotations, message: string): Record<string, string> {
  return { [failureAnnotation]: failurePrefix(annotations) + message };
}

/** The message of that annotation, unless the workflow has been retried since it was set. */
export function failureIn(annotations: Annotations, stored: WorkflowStatus): string | undefined {
  const [text, prefix] = [annotations?.[failureAnnotation], failurePrefix(annotations)];
  return hasStarted(stored) && text?.startsWith(prefix) ? text.slice(prefix.length) : undefined;
}

function failurePrefix(annotations: Annotations): string {
  return `attempt ${annotations?.[attemptAnnotation] ?? 0}: `;
}
