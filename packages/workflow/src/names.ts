// The names that Argo gives to its objects, labels and annotations.
export const argoVersion = 'argoproj.io/v1alpha1';
/** The prefix of Argo's labels and annotations. */
export const argo = 'workflows.argoproj.io';

export const completedLabel = `${argo}/completed`;
export const phaseLabel = `${argo}/phase`;
/** On a finished Workflow: `Pending` or `Archived`. On a copy from the archive: `Persisted`. */
export const archivingLabel = `${argo}/workflow-archiving-status`;
export const instanceLabel = `${argo}/controller-instanceid`;
/** `true` on a Workflow while one of its suspend steps waits for a person. */
export const awaitingApprovalLabel = 'belay/awaiting-approval';
/** On a pod: its workflow's name. */
export const workflowLabel = `${argo}/workflow`;
/** On a ConfigMap that workflows may read: `Parameter` or `Cache`. */
export const configMapTypeLabel = `${argo}/configmap-type`;
export const nodeIdAnnotation = `${argo}/node-id`;

/** The most characters in a label's value. */
export const maxLabelLength = 63;
/** With a hyphen and ten digits, the name of a CronWorkflow's run has to fit in a label. */
export const maxCronNameLength = 52;

/** Selects the objects of one controller. */
export function instanceSelector(instanceId: string | undefined): string {
  return instanceId === undefined ? `!${instanceLabel}` : `${instanceLabel}=${instanceId}`;
}

/** On a Workflow: the name of the WorkflowTemplate or ClusterWorkflowTemplate that it runs. */
export function templateLabel(clusterScope: boolean | undefined): string {
  return `${argo}/${clusterScope ? 'cluster-' : ''}workflow-template`;
}
