import { workflowOf } from '../../harness/belay.fixture.ts';

/** A Workflow and a WorkflowTemplate, between which nothing but a tag leads to `template`. */
export function calledByTag(template: { name: string }) {
  const templateRef = { name: '{{item}}', template: template.name };
  const main = { name: 'main', steps: [[{ name: 'late', templateRef, withItems: ['library'] }]] };
  const library = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'WorkflowTemplate',
    metadata: { name: 'library' },
    spec: { templates: [template] },
  };
  return `${workflowOf([main])}\n---\n${JSON.stringify(library)}`;
}
