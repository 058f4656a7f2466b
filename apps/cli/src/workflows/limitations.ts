import {
  BelayError,
  errorAt,
  objectAt,
  warningAt,
  type FieldPath,
  type JsonObject,
  type Problem,
} from '@belay/core';
import {
  hasArtifactGC,
  hasContainer,
  isBuiltInStep,
  podFieldsIn,
  templatesOf,
  type Workflow,
} from '@belay/workflow';

const nobodyResumes =
  'would wait for ever: only a stored Workflow can be resumed. Run this under the controller.';

/** Where a run from this machine departs from what the file says, or cannot do what it says. */
export function limitationsOf(
  workflow: Workflow,
  document: JsonObject,
  {
    namespace,
    dryRun,
  }: { readonly namespace?: string | undefined; readonly dryRun?: boolean | undefined } = {},
): Problem[] {
  const { metadata, spec } = workflow;
  const templates = templatesOf(workflow);
  const problems: Problem[] = [];
  const at = (index: number, ...path: FieldPath): FieldPath => {
    const own = spec.workflowTemplateRef
      ? -1
      : (spec.templates?.findIndex((template) => template === templates[index]) ?? -1);
    // An inline template, or one of another resource, is known by its name alone.
    return own >= 0
      ? ['spec', 'templates', own, ...path]
      : ['spec', `(template ${templates[index]?.name || 'inline'})`, ...path];
  };
  const noPod = (path: FieldPath): Problem =>
    warningAt(path, 'has no effect: belay run carries out resource and Helm steps itself, with no pod.');

  const needsController = (path: FieldPath): Problem =>
    errorAt(path, 'needs an executor pod. Run this under the controller.');
  const warn = (path: FieldPath, message: string): void => void problems.push(warningAt(path, message));

  const withAccount = templates.findIndex(
    (template) => isBuiltInStep(template) && (template.serviceAccountName || spec.serviceAccountName),
  );
  if (withAccount >= 0) {
    const path = spec.serviceAccountName
      ? ['spec', 'serviceAccountName']
      : at(withAccount, 'serviceAccountName');
    warn(path, 'is unused for resource and Helm steps: they run with your own credentials.');
  }
  if (!templates.some(hasContainer))
    problems.push(...podFieldsIn(spec).map((field) => noPod(['spec', field])));
  for (const field of ['ttlStrategy', 'podGC'] as const) {
    if (spec[field])
      warn(
        ['spec', field],
        'has no effect: this run stores no Workflow, and deletes each pod when its step ends.',
      );
  }
  if (hasArtifactGC(workflow))
    warn(
      ['spec', 'artifactGC'],
      'has no effect: this run stores no Workflow, and deletes nothing from a repository.',
    );
  const measuring = templates.findIndex(({ metrics }) => metrics?.prometheus?.length);
  if (spec.metrics?.prometheus?.length || measuring >= 0) {
    const path = measuring >= 0 ? at(measuring, 'metrics') : ['spec', 'metrics'];
    warn(path, 'has no effect: only the controller serves metrics.');
  }
  const locking = templates.findIndex(({ synchronization }) => synchronization);
  if (spec.synchronization ?? locking >= 0) {
    const path = spec.synchronization ? ['spec', 'synchronization'] : at(locking, 'synchronization');
    warn(path, 'holds only within this run. To share locks among workflows, use the controller.');
  }
  if (spec.suspend && !dryRun) problems.push(errorAt(['spec', 'suspend'], nobodyResumes));
  templates.forEach((template, index) => {
    if (template.suspend && !template.suspend.duration && !dryRun)
      problems.push(errorAt(at(index, 'suspend'), `has no duration, and ${nobodyResumes}`));
    const unstaged = template.inputs?.artifacts?.some(
      ({ name, path }) => path && name !== template.resource?.manifestFrom?.artifact.name,
    );
    if (unstaged && isBuiltInStep(template) && !template.http)
      problems.push(needsController(at(index, 'inputs', 'artifacts')));
    for (const field of isBuiltInStep(template) ? podFieldsIn(template) : []) {
      const isContainers = field === 'sidecars' || field === 'initContainers';
      problems.push((isContainers ? needsController : noPod)(at(index, field)));
    }
  });

  if (namespace !== undefined && metadata.namespace && metadata.namespace !== namespace)
    warn(['metadata', 'namespace'], `is replaced by -n ${namespace}.`);
  if (objectAt(document, 'status')?.phase)
    warn(['status'], 'is ignored: the workflow starts from the beginning.');
  return problems;
}

/** For a run on the sandbox. */
export function expectNoContainers(workflow: Workflow): void {
  if (!templatesOf(workflow).some(hasContainer)) return;
  throw new BelayError('Usage', 'the sandbox has no node, so container and script steps would never start', {
    remedy: 'Run this workflow against a cluster.',
  });
}
