// The names that Argo gives to its objects and to the marks on them.
export const argoVersion = 'argoproj.io/v1alpha1';
/** The prefix of Argo's labels and annotations. */
export const argo = 'workflows.argoproj.io';

export const completedLabel = `${argo}/completed`;
export const phaseLabel = `${argo}/phase`;
export const instanceLabel = `${argo}/controller-instanceid`;
/** On a pod: its workflow's name. */
export const workflowLabel = `${argo}/workflow`;
export const nodeIdAnnotation = `${argo}/node-id`;

/** Of a label's value. */
export const longestLabel = 63;
/** With a hyphen and ten digits, the name of a CronWorkflow's run has to fit in a label. */
export const longestCronName = 52;

/** Selects the objects of one controller. */
export function instanceSelector(instanceId: string | undefined): string {
  return instanceId === undefined ? `!${instanceLabel}` : `${instanceLabel}=${instanceId}`;
}
