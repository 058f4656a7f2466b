// Finds what the author wrote for a node.
import {
  template as inlineTemplate,
  type Member,
  type Step,
  type Template,
  type Workflow,
} from '../api/schemas.ts';

/** The step or task that a node was made for. Its name follows the boundary's, and any item or attempt follows it. */
export function memberNameOf({ name }: Step, boundary: Step): string | undefined {
  return name.startsWith(boundary.name)
    ? /^(?:\[\d+\])?\.([^.([]+)/.exec(name.slice(boundary.name.length))?.[1]
    : undefined;
}

export function memberOf(workflow: Workflow, step: Step): Member | undefined {
  const boundary = workflow.status.nodes[step.boundaryID ?? ''];
  if (boundary === undefined) return undefined;
  const { steps, dag } = templateOf(workflow, boundary) ?? {};
  // Two groups may each have a step of one name.
  const group = Number.parseInt(step.name.slice(boundary.name.length + 1));
  const wanted = memberNameOf(step, boundary);
  return (dag?.tasks ?? steps?.[group])?.find(({ name }) => name === wanted);
}

export function templateOf(workflow: Workflow, step: Step): Template | undefined {
  const { spec, status } = workflow;
  const { templateRef: reference, templateName, templateScope } = step;
  if (reference)
    return status.storedTemplates[
      `${reference.clusterScope ? 'cluster' : 'namespaced'}/${reference.name}/${reference.template}`
    ];
  if (!templateName) return inlineTemplate.safeParse(memberOf(workflow, step)?.inline).data;
  const { templates } = status.storedWorkflowTemplateSpec ?? spec;
  return (
    status.storedTemplates[`${templateScope}/${templateName}`] ??
    templates.find(({ name }) => name === templateName)
  );
}

export function runsProgram(workflow: Workflow, step: Step): boolean {
  const { container, script, containerSet } = templateOf(workflow, step) ?? {};
  return Boolean(container ?? script ?? containerSet);
}

/** The names of the containers in a step's pod, the main ones first. Of a containerSet, those that failed lead. */
export function containersOf(workflow: Workflow, step: Step): string[] {
  if (step.type === 'Container') return [step.name.replace(/^.*\./s, '')];
  const { containerSet, initContainers = [], sidecars = [] } = templateOf(workflow, step) ?? {};
  const failed = new Set(
    Object.values(containerSet ? workflow.status.nodes : {})
      .filter(({ boundaryID, phase }) => boundaryID === step.id && phase === 'Failed')
      .flatMap((node) => containersOf(workflow, node)),
  );
  const main = (containerSet?.containers ?? [{ name: 'main' }]).toSorted(
    (a, b) => Number(failed.has(b.name)) - Number(failed.has(a.name)),
  );
  return [...main, ...initContainers, ...sidecars].map(({ name }) => name);
}

/** The time after which a suspend step goes on by itself, with the parameters that it names filled in. */
export function durationOf(workflow: Workflow, step: Step): string | undefined {
  const { arguments: given } = workflow.status.storedWorkflowTemplateSpec ?? workflow.spec;
  const written = templateOf(workflow, step)?.suspend?.duration;
  return (
    written?.replace(
      /\{\{\s*(inputs|workflow)\.parameters\.([\w-]+)\s*\}\}/g,
      (tag, owner, wanted) =>
        (owner === 'inputs' ? step.inputs : given)?.parameters.find(({ name }) => name === wanted)?.value ??
        tag,
    ) || undefined
  );
}
